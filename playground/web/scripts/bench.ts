// Measures, in Chromium on loopback, the time to the first verdict and from an edit to the verdict that answers it.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { editor, launch, verdict, write } from "../test/support/browser";
import { localServer } from "../test/support/servers";
import { repository } from "./paths";

const visits = 5;
const edits = 40;

const pod = `apiVersion: v1
kind: Pod
spec:
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
  - name: web
    image: web:1
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
metadata:
  name: web`;

/** Runs in the page. It notes when a key is pressed, and when a verdict's text changes. */
const probe = `
  window.times = { key: 0, verdicts: [] };
  addEventListener("keydown", (event) => (times.key = event.timeStamp), true);
  let last;
  new MutationObserver(() => {
    const text = document.querySelector(".verdict:not(.plain) p")?.textContent;
    if (text && text !== last) times.verdicts.push(performance.now() - times.key);
    last = text;
  }).observe(document, { subtree: true, childList: true, characterData: true });`;

declare const times: { verdicts: number[] };
const verdicts = (page: Page, count: number) => page.waitForFunction((wanted) => times.verdicts.length >= wanted, count, { polling: 100 });

function report(name: string, samples: number[], target: number) {
  const sorted = samples.toSorted((a, b) => a - b);
  const median = sorted[sorted.length >> 1]!;
  console.log(`${name}: median ${median.toFixed(1)} ms, worst ${sorted.at(-1)!.toFixed(1)} ms of ${sorted.length}; target ${target} ms: ${median <= target ? "met" : "MISSED"}`);
  if (median > target) process.exitCode = 1;
}

const browser = await launch();
const server = await localServer();

async function visit() {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.addInitScript(probe);
  await page.goto(server.url);
  await verdicts(page, 1);
  return page;
}

try {
  const firsts = [];
  for (let count = 0; count < visits; count++) {
    const page = await visit();
    firsts.push(await page.evaluate<number>("times.verdicts[0]"));
    await page.close();
  }
  report("first verdict, in a new profile", firsts, 1500);

  const page = await visit();
  const folder = join(repository, "testdata/pss");
  const policies = readdirSync(folder).filter((name) => name.endsWith(".yaml")).map((name) => readFileSync(join(folder, name), "utf8"));
  await write(page, "Policies", policies.join("\n---\n"));
  await write(page, "Resources", pod);
  await verdict(page, "Allowed");
  await page.evaluate("times.verdicts = []");
  for (let count = 1; count <= edits; count++) {
    await editor(page, "Resources").press("x");
    await verdicts(page, count);
  }
  report(`key press to verdict, ${policies.length} Pod Security policies`, await page.evaluate<number[]>("times.verdicts"), 30);
} finally {
  await browser.close();
  await server.stop();
}
