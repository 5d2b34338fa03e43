// The workspace on show, and the two ways in which it changes.
import { batch, signal } from "@preact/signals";
import { startWorkspace } from "./examples";
import { marks } from "./navigation";
import { complain, notice } from "./notice";
import { keepEarlier, loadCurrent, saveCurrent, type Saved } from "./storage";
import { sameWorkspace, type Workspace } from "./workspace";

const saveDelayMs = 300;

function restore(): Saved {
  try {
    const saved = loadCurrent();
    if (saved) return saved;
  } catch {
    complain("Your saved work could not be read, so this is the first example.");
  }
  return { workspace: startWorkspace(), edited: false };
}

const restored = restore();
let edited = restored.edited;
let lastSaved = restored.workspace;
export const workspace = signal(restored.workspace);

export function edit(change: Partial<Workspace>) {
  edited = true;
  batch(() => {
    workspace.value = { ...workspace.peek(), ...change };
    if (marks.peek().length) marks.value = [];
  });
}

/** Puts other content in place of the user's, which is kept if they had typed in it. what says what was opened. */
export function replace(change: Partial<Workspace>, what: string, typed = false) {
  const before = workspace.peek();
  const after = { ...before, ...change };
  if (sameWorkspace(before, after)) return;
  if (edited) {
    const kept = keepEarlier(before) ? "Your earlier work is kept under Examples." : "There is no room to keep your earlier work: restore it now, or lose it.";
    notice.value = { text: `${what} ${kept}`, action: { label: "Restore it", run: () => restoreEarlier(before) } };
  }
  edited = typed;
  batch(() => {
    workspace.value = after;
    marks.value = [];
  });
}

export function restoreEarlier(earlier: Workspace) {
  notice.value = undefined;
  replace(earlier, "Restored.", true);
}

function save() {
  const current = workspace.peek();
  if (current === lastSaved) return;
  try {
    // Another tab may have saved its own typing since.
    const other = readOtherTab();
    if (other) keepEarlier(other);
    saveCurrent({ workspace: current, edited });
    lastSaved = current;
  } catch {
    if (!notice.peek()) complain("The browser's storage is full or closed, so this work will not survive a reload.");
  }
}

function readOtherTab(): Workspace | undefined {
  try {
    const stored = loadCurrent();
    return stored?.edited && !sameWorkspace(stored.workspace, lastSaved) ? stored.workspace : undefined;
  } catch {
    return undefined;
  }
}

export function saveOnEdit() {
  let timer: ReturnType<typeof setTimeout>;
  workspace.subscribe(() => {
    clearTimeout(timer);
    timer = setTimeout(save, saveDelayMs);
  });
  addEventListener("pagehide", save);
  document.addEventListener("visibilitychange", save);
}
