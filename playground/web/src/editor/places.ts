// Shows the engine's places in an editor, as underlines and as highlighted lines.
import { setDiagnostics } from "@codemirror/lint";
import { StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, EditorView, type DecorationSet } from "@codemirror/view";
import type { Diagnostic, Place } from "../protocol";

/** The word at a place, or its whole line. The text may have changed since, so the place is clamped. */
function rangeOf(doc: Text, place: Place) {
  const line = doc.line(Math.min(Math.max(place.line, 1), doc.lines));
  // The engine counts code points, and the editor UTF-16 units.
  const start = place.column > 0 ? [...line.text].slice(0, place.column - 1).join("").length : Math.max(line.text.search(/\S/), 0);
  const rest = line.text.slice(start);
  const length = place.column > 0 ? (/^(?:"[^"]*"|'[^']*'|[^\s:,]+)/.exec(rest)?.[0].length ?? rest.length) : rest.length;
  return { from: line.from + start, to: line.from + start + length };
}

export function underline(view: EditorView, diagnostics: Diagnostic[]) {
  view.dispatch(setDiagnostics(view.state, diagnostics.map(({ place, message, suggestion, warning }) => ({
    ...rangeOf(view.state.doc, place),
    severity: warning ? "warning" : "error",
    message: suggestion ? `${message}\n${suggestion}` : message,
  }))));
}

const setMarks = StateEffect.define<DecorationSet>();
const markedLine = Decoration.line({ class: "cm-marked" });

export const markedLines = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (marks, change) => change.effects.find((effect) => effect.is(setMarks))?.value ?? marks.map(change.changes),
  provide: (field) => EditorView.decorations.from(field),
});

export function mark(view: EditorView, places: Place[]) {
  const { doc } = view.state;
  const starts = places.map((place) => rangeOf(doc, place).from);
  view.dispatch({ effects: setMarks.of(Decoration.set(starts.map((start) => markedLine.range(doc.lineAt(start).from)), true)) });
  const anchor = starts[0];
  if (anchor === undefined) return;
  view.dispatch({ selection: { anchor } });
  // Only the editor scrolls: two editors must not fight over the page.
  view.scrollDOM.scrollTop = view.lineBlockAt(anchor).top - view.scrollDOM.clientHeight / 2;
}
