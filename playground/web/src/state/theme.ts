import { effect, signal } from "@preact/signals";

const key = "stile.v1.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

function preferDark(): boolean {
  try {
    const chosen = localStorage.getItem(key);
    return chosen ? chosen === "dark" : system.matches;
  } catch {
    return system.matches;
  }
}

export const dark = signal(preferDark());

export function applyTheme() {
  system.addEventListener("change", () => (dark.value = preferDark()));
  effect(() => void (document.documentElement.dataset.theme = dark.value ? "dark" : "light"));
}

export function toggleTheme() {
  dark.value = !dark.value;
  try {
    localStorage.setItem(key, dark.value ? "dark" : "light");
  } catch {
    // The choice then lasts until a reload.
  }
}
