import type { CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { completionsAt } from "../policyFields";
import { kindAt, pathAt } from "./yamlPath";

export function completePolicy(context: CompletionContext): CompletionResult | null {
  const line = context.state.doc.lineAt(context.pos);
  const before = line.text.slice(0, context.pos - line.from);
  const typed = /^[ -]*(?:[\w.]+: +\[?)?([\w./]*)$/.exec(before)?.[1];
  if (typed === undefined || (!typed && !context.explicit && !before.endsWith(": "))) return null;

  const lines = context.state.doc.toJSON();
  const path = pathAt([...lines.slice(0, line.number - 1), before]);
  const kind = kindAt(lines, line.number - 1);
  let found = completionsAt(path, kind);
  // A list's item may be a plain value.
  if (!found.length && /^ *- /.test(before) && path.at(-1) !== "=") found = completionsAt([...path, "="], kind);
  const hasColon = /^\w*:/.test(line.text.slice(before.length));
  return {
    from: context.pos - typed.length,
    validFor: /^[\w./]*$/,
    options: found.map(({ label, detail, isKey }) => ({ label, detail, apply: isKey && !hasColon ? `${label}: ` : label })),
  };
}
