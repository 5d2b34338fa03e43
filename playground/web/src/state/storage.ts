// Work kept in localStorage. The version is part of each key, so that one format never overwrites another.
import { parseWorkspace, sameWorkspace, type Workspace } from "./workspace";

const currentKey = "stile.v1.current";
const earlierKey = "stile.v1.earlier";
const keptEarlier = 10;

export interface Saved {
  workspace: Workspace;
  /** Whether it holds typing, which exists nowhere else. */
  edited: boolean;
}

interface Earlier {
  workspace: Workspace;
  time: number;
}

/** Throws if storage is closed or damaged. */
export function loadCurrent(): Saved | undefined {
  const text = localStorage.getItem(currentKey);
  if (text === null) return undefined;
  const saved = JSON.parse(text) as Partial<Saved>;
  return { workspace: parseWorkspace(saved.workspace), edited: saved.edited !== false };
}

/** Throws if storage is closed or full. */
export function saveCurrent(saved: Saved) {
  localStorage.setItem(currentKey, JSON.stringify(saved));
}

export function loadEarlier(): Earlier[] {
  try {
    const list = JSON.parse(localStorage.getItem(earlierKey) ?? "[]") as Earlier[];
    return list.map(({ workspace, time }) => ({ workspace: parseWorkspace(workspace), time: Number(time) }));
  } catch {
    return [];
  }
}

/** Reports whether there was room. */
export function keepEarlier(workspace: Workspace): boolean {
  const others = loadEarlier().filter((earlier) => !sameWorkspace(earlier.workspace, workspace));
  try {
    localStorage.setItem(earlierKey, JSON.stringify([{ workspace, time: Date.now() }, ...others].slice(0, keptEarlier)));
    return true;
  } catch {
    return false;
  }
}
