// Completion of the fields and enumerated values of policies.
import { metadata } from "./fields/common";
import { type Kind, kinds } from "./fields/kinds";
import { choice, type Field, type Fields, group } from "./fields/schema";

interface Completion {
  label: string;
  detail: string;
  isKey: boolean;
}

/** In a table of fields, it stands for a key of the user's choice. */
const anyKey = "*";

/**
 * `path` is the keys above the cursor, without list indexes; a last "=" asks for the values of the key before it.
 * A document without a kind is offered the fields of every kind.
 */
export function completionsAt(path: string[], kind: string): Completion[] {
  const wantsValues = path.at(-1) === "=";
  let field: Field | undefined = documentOf(kind);
  for (const key of wantsValues ? path.slice(0, -1) : path) {
    const fields: Fields = field?.fields ?? {};
    field = fields[Object.hasOwn(fields, key) ? key : anyKey];
  }
  // An item of a list such as `operations` has no key of its own, so values are offered without "=" too.
  if (wantsValues || field?.values) {
    return Object.entries(field?.values ?? {}).map(([label, detail]) => ({ label, detail, isKey: false }));
  }
  return Object.entries(field?.fields ?? {})
    .filter(([label]) => label !== anyKey)
    .map(([label, { detail }]) => ({ label, detail, isKey: true }));
}

function documentOf(name: string): Field {
  const candidates: Kind[] = [...kinds].filter(([known]) => name === "" || known === name).map(([, kind]) => kind);
  const versions = candidates.flatMap((kind) => kind.apiVersions.map((version, i) => [version, i === 0 ? "current" : "older"] as const));
  return group("a document", {
    apiVersion: choice("the group and version", Object.fromEntries(versions)),
    kind: choice("what this document is", Object.fromEntries([...kinds].map(([label, { detail }]) => [label, detail]))),
    metadata,
    spec: group("what it does", Object.fromEntries(candidates.flatMap((kind) => Object.entries(kind.spec)))),
  });
}
