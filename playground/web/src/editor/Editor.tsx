import { autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { foldGutter, foldKeymap } from "@codemirror/language";
import { diagnosticCount, lintKeymap } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { Annotation } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Pane } from "../protocol";
import { evaluation, search } from "../state/evaluation";
import { marks } from "../state/navigation";
import { edit, workspace } from "../state/store";
import { completePolicy } from "./completion";
import { mark, markedLines, underline } from "./places";
import { editorTheme } from "./theme";

interface Props {
  pane: Pane | "document";
  label: string;
  hint: string;
}

const fromWorkspace = Annotation.define<boolean>();

// Left to type over a selection, Chromium adds inline styles, which the content security policy reports.
const typeOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data, isComposing }, view) {
    if (inputType !== "insertText" || data === null || isComposing || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

/** An editor outlives its tab, and so keeps its undo history. */
const editors = new Map<Props["pane"], { host: HTMLElement; view: EditorView }>();

function createEditor({ pane, label, hint }: Props) {
  const host = document.createElement("div");
  // In a shadow root CodeMirror needs no inline style sheet, which the content security policy forbids.
  const root = host.attachShadow({ mode: "open" });
  let shown = workspace.peek()[pane];
  const view = new EditorView({
    root,
    parent: root,
    doc: shown,
    extensions: [
      lineNumbers(), foldGutter(), history(), highlightActiveLine(), yaml(), placeholder(hint), markedLines, editorTheme, typeOverSelection,
      pane === "policies" || pane === "exceptions" ? autocompletion({ override: [completePolicy], icons: false }) : [],
      keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, ...foldKeymap, ...lintKeymap, indentWithTab]),
      EditorView.contentAttributes.of({ "aria-label": label, "aria-description": "Press Escape and then Tab to leave the editor." }),
      EditorView.updateListener.of(({ docChanged, transactions, state }) => {
        if (!docChanged || transactions.some((change) => change.annotation(fromWorkspace))) return;
        shown = state.doc.toString();
        // An editor takes no change while it is reporting one.
        const typed = shown;
        queueMicrotask(() => typed === shown && edit({ [pane]: typed }));
      }),
    ],
  });

  let stored = shown;
  workspace.subscribe(({ [pane]: text }) => {
    if (text === stored) return;
    stored = text;
    if (text === shown) return;
    shown = text;
    view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text }, annotations: fromWorkspace.of(true) });
  });
  (pane === "document" ? search : evaluation).subscribe((answer) => {
    const here = answer?.diagnostics.filter(({ place }) => place.pane === pane) ?? [];
    if (here.length || diagnosticCount(view.state)) underline(view, here);
  });
  return { host, view };
}

export function Editor(props: Props) {
  const { pane } = props;
  const slot = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const editor = editors.get(pane) ?? createEditor(props);
    editors.set(pane, editor);
    slot.current!.replaceChildren(editor.host);
    return marks.subscribe((places) => {
      mark(editor.view, places.filter((place) => place.pane === pane));
      if (places[0]?.pane === pane) editor.host.scrollIntoView({ block: "nearest" });
    });
  }, [pane]);
  return <div class="editor" data-pane={pane} ref={slot} />;
}
