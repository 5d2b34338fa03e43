// YAML as Kubernetes reads it: version 1.1, without dates, and with exact integers.
import { type Document, parseAllDocuments, stringify, type Tags } from "yaml";

export type Mapping = Record<string, unknown>;

export const isMapping = (value: unknown): value is Mapping => typeof value === "object" && value !== null && !Array.isArray(value);

export const at = (value: unknown, ...path: string[]): unknown =>
  path.reduce((parent, key) => (isMapping(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined), value);

export function textAt(value: unknown, ...path: string[]): string {
  const found = at(value, ...path);
  return typeof found === "string" ? found : "";
}

const withoutTimes = (tags: Tags) => tags.filter((tag) => typeof tag === "string" || !(tag.tag.endsWith(":timestamp") || tag.format === "TIME"));

/** The documents that are not empty. */
export function readDocuments(text = ""): { value: unknown; document: Document }[] {
  return parseAllDocuments(text, { schema: "yaml-1.1", customTags: withoutTimes, intAsBigInt: true, uniqueKeys: false })
    .map((document) => {
      const [error] = document.errors;
      if (error) throw inexpressible(`YAML with a mistake: ${error.message}`);
      return { value: document.toJS() as unknown, document };
    })
    .filter(({ value }) => value !== null);
}

/** The documents, with each List replaced by its items. */
export const readObjects = (text?: string): unknown[] =>
  readDocuments(text).flatMap(({ value }) => {
    const items = at(value, "items");
    return textAt(value, "kind").endsWith("List") && Array.isArray(items) ? (items as unknown[]) : [value];
  });

export const write = (value: unknown) => stringify(value, { compat: "yaml-1.1", aliasDuplicateObjects: false, lineWidth: 0 });

export const joinDocuments = (texts: string[]) => texts.map((text) => text.replace(/\n?$/, "\n")).join("---\n");

export const inexpressible = (what: string) => new Error(`A test case cannot express ${what}.`);
