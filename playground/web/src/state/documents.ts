// Turns a file's bytes into documents, and finds the pane for each.
import type { Pane } from "../protocol";
import { at, isMapping, readDocuments, textAt, write } from "../testCase/yaml";

/** Reads UTF-8, or UTF-16 with a byte order mark, which only FileReader honours. */
export function readText(file: File): Promise<string> {
  const reader = new FileReader();
  return new Promise<string>((resolve, reject) => {
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error(`${file.name} cannot be read`));
    reader.readAsText(file);
  }).then((text) => checkedText(file.name, text));
}

/** Refuses what was in another encoding, since a replaced character could change a verdict. */
export function checkedText(name: string, decoded: string): string {
  // Joining files leaves byte order marks at the starts of lines.
  const text = decoded.replace(/\r\n?/g, "\n").replace(/^\uFEFF/gm, "");
  const broken = text.split("\n").findIndex((line) => line.includes("\0") || line.includes("\uFFFD"));
  if (broken >= 0) throw new Error(`${name} is not text in UTF-8 at line ${broken + 1}; save it as UTF-8`);
  return text;
}

export const splitDocuments = (text: string) => text.split(/^---[ \t]*(?:#.*)?$/m).filter((part) => /^[ \t]*[^#\s]/m.test(part));

function paneOf(object: unknown): Pane {
  const kind = textAt(object, "kind");
  if (!textAt(object, "apiVersion").includes("kyverno.io/")) return "resources";
  if (kind === "PolicyException") return "exceptions";
  return /Policy$|AdmissionPolicyBinding$/.test(kind) ? "policies" : "resources";
}

/** The items of a List or an array, or else the value itself. */
function objectsIn(value: unknown): unknown[] {
  if (Array.isArray(value)) return value.flatMap(objectsIn);
  const kind = /^(.*)List$/.exec(textAt(value, "kind"))?.[1];
  const items = at(value, "items");
  if (kind === undefined || !Array.isArray(items)) return [value];
  // The API server leaves out what the list's own type implies.
  return items.flatMap((item: unknown) => objectsIn(kind && isMapping(item) ? { apiVersion: at(value, "apiVersion"), kind, ...item } : item));
}

function objectsOf(text: string): unknown[] {
  try {
    return readDocuments(text).flatMap(({ value }) => objectsIn(value));
  } catch {
    // A broken document still goes to its pane, where the engine underlines the mistake.
    const field = (name: string) => new RegExp(`(?:^${name}|"${name}"):[ \\t]*["']?([\\w./-]+)`, "m").exec(text)?.[1];
    return [{ apiVersion: field("apiVersion"), kind: field("kind") }];
  }
}

/** Keeps a document whole, unless it is a List whose items belong in different panes. */
export function sortDocument(text: string): { pane: Pane; text: string }[] {
  const objects = objectsOf(text);
  const pane = paneOf(objects[0]);
  if (objects.every((object) => paneOf(object) === pane)) return [{ pane, text }];
  return objects.map((object) => ({ pane: paneOf(object), text: write(object) }));
}

const maxBytes = 2 * 1024 * 1024;

/** Throws for more than the editors handle well. */
export function requireFit(files: { size: number }[]) {
  if (files.reduce((sum, file) => sum + file.size, 0) > maxBytes) throw new Error("together they are larger than 2 MiB");
}
