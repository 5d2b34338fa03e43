// Takes Secrets' values out of work that is shared. Each is replaced where it stands, so comments and layout stay.
import { type Document, isAlias, isMap, isScalar, isSeq, parseAllDocuments, type Scalar, visit, type YAMLMap } from "yaml";
import type { Workspace } from "./workspace";

const hidden = "(hidden)";
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration";

const secretKind = /\bkind["']?\s*:\s*["']?Secret(List)?\b/;
const secretsPath = /\/api\/v1\/(namespaces\/[^/]+\/)?secrets\b/;
const copyOfData = /\b(data|stringData)["']?\s*:/;
const loneVariable = /^\{\{[^{}]*\}\}$/;

/** A document's nodes. Each method takes several, since a key may be repeated or merged in with "<<". */
class Tree {
  readonly maps: YAMLMap[] = [];
  private readonly targets = new Map<unknown, unknown>();

  constructor(document: Document) {
    const anchors = new Map<string, unknown>();
    visit(document, {
      Alias: (_, alias) => void this.targets.set(alias, anchors.get(alias.source)),
      Value: (_, node) => {
        if (node.anchor) anchors.set(node.anchor, node);
        if (isMap(node)) this.maps.push(node);
      },
    });
  }

  /** The nodes, and all that childrenOf leads to. Each comes once, so an alias cannot make a loop. */
  private reach(nodes: unknown[], childrenOf: (node: unknown) => unknown[]): unknown[] {
    const found = new Set(nodes);
    for (const node of found) {
      for (const child of isAlias(node) ? [this.targets.get(node)] : childrenOf(node)) found.add(child);
    }
    return [...found];
  }

  /** The members of mappings, and of the mappings in lists. */
  private members(nodes: unknown[]) {
    const merged = (node: unknown) => (isMap(node) ? node.items.filter(({ key }) => String(key) === "<<").map(({ value }) => value) : []);
    return this.reach(nodes, (node) => (isSeq(node) ? node.items : merged(node))).filter(isMap).flatMap(({ items }) => items);
  }

  at(nodes: unknown[], ...path: string[]): unknown[] {
    return path.reduce((parents, name) => this.members(parents).filter(({ key }) => String(key) === name).map(({ value }) => value), nodes);
  }

  /** The values at any depth, without the keys. */
  scalars(nodes: unknown[]): Scalar[] {
    const values = (node: unknown) => (isMap(node) ? node.items.map(({ value }) => value) : []);
    return this.reach(nodes, (node) => (isSeq(node) ? node.items : values(node))).filter(isScalar);
  }

  texts(node: unknown, ...path: string[]): string[] {
    return this.reach(this.at([node], ...path), () => []).filter(isScalar).map(String);
  }
}

/** The Secrets that a mapping is, or holds without their saying what they are. */
function secretsAt(tree: Tree, map: YAMLMap): unknown[] {
  const kinds = tree.texts(map, "kind");
  const isSecret = kinds.includes("Secret");
  const secrets = [];
  if (isSecret) secrets.push(map);
  if (kinds.includes("SecretList")) secrets.push(...tree.at([map], "items"));
  // The request of an AdmissionReview.
  if (tree.texts(map, "kind", "kind").includes("Secret")) secrets.push(...tree.at([map], "object"), ...tree.at([map], "oldObject"));
  // A look-up.
  if (isSecret || tree.texts(map, "url").some((url) => secretsPath.test(url))) secrets.push(...tree.at([map], "answer"), ...tree.at([map], "answer", "items"));
  return secrets;
}

function secretValues(document: Document): Scalar[] {
  const tree = new Tree(document);
  // A generate rule has the kind, and then the whole object under "data".
  const generators = new Set([...tree.at(tree.maps, "rules", "generate"), ...tree.at(tree.maps, "rules", "generate", "foreach").filter(isSeq).flatMap(({ items }) => items)]);
  const secrets = tree.maps.flatMap((map) => (generators.has(map) ? tree.at(secretsAt(tree, map), "data") : secretsAt(tree, map)));
  return [
    ...tree.scalars([...tree.at(secrets, "data"), ...tree.at(secrets, "stringData"), ...tree.at(secrets, "metadata", "annotations", lastApplied)]),
    // Other tools keep a copy in an annotation too, and so does an object that wraps a Secret.
    ...tree.scalars(tree.at(secrets, "metadata", "annotations")).filter((value) => copyOfData.test(String(value))),
    ...tree.scalars(tree.at(tree.maps, "metadata", "annotations", lastApplied)).filter((value) => secretKind.test(String(value)) && copyOfData.test(String(value))),
  ];
}

function hideIn(text: string, pane: string, stays: (value: string) => boolean = () => false): string {
  const values = new Set<Scalar>();
  const documents = parseAllDocuments(text, { uniqueKeys: false });
  for (const [i, document] of documents.entries()) {
    // A broken document's own range may end at the mistake.
    const source = text.slice(document.range[0], documents[i + 1]?.range[0]);
    if (document.errors.length > 0 && (secretKind.test(source) || secretsPath.test(source))) {
      throw new Error(`A document in ${pane} has a Secret and is not valid YAML, so its values cannot be left out of the link. Mend it or remove it.`);
    }
    for (const value of secretValues(document)) values.add(value);
  }
  const ranges = [...values]
    .filter(({ value }) => value !== null && value !== "" && value !== hidden)
    .filter((value) => !stays(String(value)))
    .map(({ range }) => range!)
    .sort(([a], [b]) => a - b);
  let result = "";
  let done = 0;
  for (const [start, end] of ranges) {
    result += `${text.slice(done, start)}"${hidden}"`;
    done = start + text.slice(start, end).trimEnd().length; // A block's range includes its last line break.
  }
  return result + text.slice(done);
}

/** Throws if a Secret is in a document that cannot be read. */
export const withoutSecrets = (workspace: Workspace): Workspace => ({
  ...workspace,
  policies: hideIn(workspace.policies, "Policies", (value) => loneVariable.test(value)),
  exceptions: hideIn(workspace.exceptions, "Exceptions"),
  lookups: hideIn(workspace.lookups, "Look-ups"),
  resources: hideIn(workspace.resources, "Resources"),
  oldResources: hideIn(workspace.oldResources, "Old resources"),
  document: hideIn(workspace.document, "JMESPath"),
});
