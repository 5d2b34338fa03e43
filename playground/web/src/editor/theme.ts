// The editor's look. Its colours are the page's variables, so it follows the theme.
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const wavy = (colour: string) => ({ backgroundImage: "none", textDecoration: `underline wavy var(${colour})`, textUnderlineOffset: "3px", textDecorationSkipInk: "none" });

export const editorTheme = [
  EditorView.theme({
    "&": { height: "100%", fontSize: "var(--code-size)", color: "var(--text)" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6", scrollbarWidth: "thin" },
    ".cm-content": { padding: "10px 0", caretColor: "var(--text)" },
    ".cm-gutters": { background: "var(--panel)", color: "var(--faint)", border: "none" },
    ".cm-lineNumbers .cm-gutterElement": { minWidth: "34px" },
    ".cm-foldGutter .cm-gutterElement": { opacity: "0" },
    ".cm-gutters:hover .cm-foldGutter .cm-gutterElement": { opacity: "1" },
    ".cm-foldPlaceholder": { background: "var(--sunken)", borderColor: "var(--line)", color: "var(--muted)" },
    ".cm-activeLine": { background: "none" },
    "&.cm-focused .cm-activeLine": { background: "var(--hover)" },
    ".cm-line.cm-marked, &.cm-focused .cm-line.cm-marked": { background: "var(--mark)", boxShadow: "inset 3px 0 var(--warn)" },
    ".cm-placeholder": { color: "var(--faint)" },
    ".cm-lintRange-error": wavy("--bad"),
    ".cm-lintRange-warning": wavy("--warn"),
    ".cm-tooltip": { background: "var(--panel)", border: "1px solid var(--line)", borderRadius: "8px", boxShadow: "var(--shadow)", overflow: "hidden", maxWidth: "min(520px, 90vw)" },
    ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)", maxWidth: "100%", maxHeight: "16em" },
    ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "4px 10px" },
    ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": { background: "var(--accent-soft)", color: "var(--text)" },
    ".cm-completionDetail": { fontFamily: "var(--sans)", fontStyle: "normal", color: "var(--muted)", marginLeft: "1em" },
    ".cm-completionMatchedText": { textDecoration: "none", color: "var(--accent)", fontWeight: "700" },
    ".cm-diagnostic": { fontFamily: "var(--sans)", padding: "8px 10px" },
    ".cm-panels": { background: "var(--sunken)", color: "var(--text)", borderColor: "var(--line)" },
    ".cm-button, .cm-textfield": { background: "var(--panel)", color: "var(--text)", border: "1px solid var(--line)", borderRadius: "4px" },
    ".cm-searchMatch": { background: "var(--mark)" },
  }),
  syntaxHighlighting(HighlightStyle.define([
    { tag: tags.propertyName, color: "var(--code-key)" },
    { tag: [tags.string, tags.labelName], color: "var(--code-string)" },
    { tag: tags.comment, color: "var(--faint)", fontStyle: "italic" },
    { tag: [tags.punctuation, tags.meta], color: "var(--faint)" },
  ])),
];
