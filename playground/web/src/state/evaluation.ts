// Keeps the engine's answer in step with the workspace.
import { computed, effect, signal } from "@preact/signals";
import { callEngine } from "../engine/builds";
import { latestOnly } from "../engine/latest";
import type { Diagnostic, Outcome } from "../protocol";
import { messageOf } from "../text";
import { resultTab, view } from "./navigation";
import { workspace } from "./store";
import { toCall, type Workspace } from "./workspace";

const slowAfterMs = 300;

export interface Evaluation {
  diagnostics: Diagnostic[];
  outcomes: Outcome[];
  milliseconds?: number;
  explained?: boolean;
  /** Why the engine gave no answer. */
  failure?: string;
}

/** Undefined until the engine has loaded. */
export const evaluation = signal<Evaluation | undefined>(undefined);
/** Whether the evaluation on show has been out of date for long enough to notice. */
export const slow = signal(false);
export const search = signal<{ diagnostics: Diagnostic[]; result?: string; failure?: string } | undefined>(undefined);

const evaluate = latestOnly(async ({ current, explain }: { current: Workspace; explain: boolean }) => {
  const timer = setTimeout(() => (slow.value = true), slowAfterMs);
  try {
    const { milliseconds, ...answer } = await callEngine({ ...toCall(current), explain });
    // The first call's time is mostly the browser's, as it compiles the engine.
    evaluation.value = { ...answer, explained: explain, milliseconds: evaluation.peek() && milliseconds };
  } catch (error) {
    evaluation.value = { diagnostics: [], outcomes: [], failure: messageOf(error) };
  }
  clearTimeout(timer);
  slow.value = false;
});

const runSearch = latestOnly(async ({ expression, document }: Workspace) => {
  try {
    search.value = expression.trim() ? await callEngine({ call: "search", expression, document }) : { diagnostics: [] };
  } catch (error) {
    search.value = { diagnostics: [], failure: messageOf(error) };
  }
});

export function evaluateOnEdit() {
  // A trace costs time, so it is made only while it is on show.
  const explain = computed(() => resultTab.value === "trace");
  effect(() => {
    if (view.value === "jmespath") runSearch(workspace.value);
    else evaluate({ current: workspace.value, explain: explain.value });
  });
}
