import { effect } from "@preact/signals";
import { render } from "preact";
import { evaluateOnEdit, evaluation } from "./state/evaluation";
import { acceptDroppedFiles } from "./state/files";
import { connectIfLive } from "./state/live";
import { openLinks } from "./state/sharing";
import { saveOnEdit } from "./state/store";
import { applyTheme } from "./state/theme";
import { App } from "./views/App";

async function start() {
  applyTheme();
  await openLinks();
  evaluateOnEdit();
  saveOnEdit();
  acceptDroppedFiles();
  connectIfLive();

  const root = document.getElementById("app")!;
  root.replaceChildren();
  render(<App />, root);

  // Filling the offline cache must not compete with the first verdict.
  const stop = effect(() => {
    if (!evaluation.value) return;
    queueMicrotask(stop);
    if (!("serviceWorker" in navigator)) return;
    navigator.serviceWorker.register("sw.js").catch((error) => console.warn("The page will not work offline:", error));
  });
}

void start();
