// Finds the cursor's place in YAML by indentation, which still works while the text does not parse.

/** Indentation and list dashes, then perhaps a key. */
const lineStart = /^([ -]*)(?:["']?([^\s"':#][^"':#]*)["']?:(?: |$))?/;

/** lines end at the cursor. The result is the keys above it, and then "=" if it is in a value. */
export function pathAt(lines: string[]): string[] {
  const [, indent = "", key] = lineStart.exec(lines.at(-1) ?? "")!;
  const path = key ? [key, "="] : [];
  let column = indent.length;
  for (let index = lines.length - 2; index >= 0 && column > 0; index--) {
    const [, above = "", parent] = lineStart.exec(lines[index]!)!;
    if (parent && above.length < column) {
      path.unshift(parent);
      column = above.length;
    }
  }
  return path;
}

/** The kind of the document that holds lines[index]. */
export function kindAt(lines: string[], index: number): string {
  let start = index;
  while (start > 0 && !lines[start - 1]!.startsWith("---")) start--;
  for (const line of lines.slice(start)) {
    if (line.startsWith("---")) break;
    const kind = /^kind:\s*["']?(\w+)/.exec(line)?.[1];
    if (kind) return kind;
  }
  return "";
}
