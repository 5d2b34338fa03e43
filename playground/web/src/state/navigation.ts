// What is on show.
import { batch, signal } from "@preact/signals";
import type { Place } from "../protocol";

export const view = signal<"playground" | "jmespath" | "live">("playground");
export const dialog = signal<"examples" | "share" | "benchmark" | undefined>(undefined);
export const policyTab = signal<"policies" | "exceptions" | "lookups">("policies");
export const resourceTab = signal<"resources" | "oldResources" | "request">("resources");
export const resultTab = signal<"rules" | "diff" | "patch" | "generated" | "trace" | "kubectl">("rules");
export const chosenOutcome = signal(0);

/** The highlighted lines. A narrow screen scrolls to the first. */
export const marks = signal<Place[]>([]);

export function reveal(...places: Place[]) {
  const known = places.filter(({ line }) => line > 0);
  batch(() => {
    for (const { pane } of known) {
      if (pane === "policies" || pane === "exceptions" || pane === "lookups") policyTab.value = pane;
      if (pane === "resources" || pane === "oldResources") resourceTab.value = pane;
    }
    marks.value = known;
  });
}

export function showPlayground() {
  batch(() => {
    view.value = "playground";
    dialog.value = undefined;
    policyTab.value = "policies";
    resourceTab.value = "resources";
    resultTab.value = "rules";
    chosenOutcome.value = 0;
  });
}
