// Opens files that are dropped on the page or picked.
import { signal } from "@preact/signals";
import type { Pane } from "../protocol";
import { messageOf, plural } from "../text";
import { readText, requireFit, sortDocument, splitDocuments } from "./documents";
import { showPlayground } from "./navigation";
import { notice, type Notice } from "./notice";
import { replace } from "./store";

export const dragging = signal(false);
let refusal: Notice | undefined;

/** Without a target, each document goes to the pane for its kind. */
export async function openFiles(files: File[], target?: Pane | "document") {
  if (notice.value === refusal) notice.value = undefined;
  try {
    requireFit(files);
    const change: Partial<Record<Pane | "document", string>> = {};
    for (const file of files) {
      const documents = splitDocuments(await readText(file));
      for (const { pane, text } of target ? documents.map((text) => ({ pane: target, text })) : documents.flatMap(sortDocument)) {
        change[pane] = `${change[pane] ? `${change[pane]}---\n` : ""}${text.replace(/^\n+/, "")}${text.endsWith("\n") ? "" : "\n"}`;
      }
    }
    if (!Object.keys(change).length) throw new Error("they hold no document");
    replace(change, `Opened ${plural(files.length, "file")}.`);
    if (!target) showPlayground();
  } catch (error) {
    notice.value = refusal = { text: `The files were not opened: ${messageOf(error)}.`, problem: true };
  }
}

export function acceptDroppedFiles() {
  const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    dragging.value = true;
  });
  addEventListener("dragleave", () => (dragging.value = false));
  // Captured, or the editor would also insert the files' text.
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    event.stopPropagation();
    dragging.value = false;
    // A kind does not tell which documents belong in these panes.
    const under = (event.target as Element).closest("[data-pane]")?.getAttribute("data-pane");
    const target = (["oldResources", "lookups", "document"] as const).find((pane) => pane === under);
    void openFiles([...event.dataTransfer!.files], target);
  }, { capture: true });
}
