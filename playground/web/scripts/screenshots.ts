// Takes a screenshot of each view, in both themes and at phone width, and joins them into contact sheets.
//   npm run screenshots -- FOLDER
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { click, launch, tab, write } from "../test/support/browser";
import { decisionLine, policy } from "../test/support/samples";
import { localServer } from "../test/support/servers";
import { repository } from "./paths";

const folder = process.argv[2] ?? join(repository, "dist/screenshots");
const log = join(folder, "decisions.jsonl");
const inOrder = (...steps: ((page: Page) => Promise<unknown>)[]) => async (page: Page) => {
  for (const step of steps) await step(page);
};
const button = (name: string) => (page: Page) => click(page, name);
const openTab = (name: string) => (page: Page) => tab(page, name);
const first = (selector: string, hasText = "") => (page: Page) => page.locator(selector, { hasText }).first().click();

/** Each view follows from the one before. */
const views = {
  violation: first(".violation"),
  trace: inOrder(openTab("Trace"), first(".trace .leaf")),
  kubectl: inOrder(openTab("Request"), openTab("kubectl")),
  diff: inOrder(first(".picker button", "till"), openTab("Look-ups"), openTab("Diff")),
  patch: openTab("Patch"),
  gallery: button("Examples"),
  generated: inOrder((page) => page.locator("dialog input").fill("generate:"), first(".card"), openTab("Generated")),
  benchmark: inOrder(button("Benchmark"), first(".figures")),
  share: inOrder(button("Close"), button("Share")),
  problems: inOrder(button("Close"), (page) => write(page, "Policies", policy().replace("pattern", "patern")), first(".problems button")),
  jmespath: inOrder(button("JMESPath"), (page) => page.locator(".functions dt").first().waitFor()),
  decisions: inOrder(button("Decisions"), (page) => {
    appendFileSync(log, decisionLine("web") + decisionLine("cart", "allowed") + decisionLine("search", "mutated"));
    return page.locator(".decision").first().waitFor();
  }),
};

const desktop = { width: 1440, height: 760 };
const phone = { width: 390, height: 800 };
const settings = [
  { name: "light", colorScheme: "light", viewport: desktop, columns: 3 },
  { name: "dark", colorScheme: "dark", viewport: desktop, columns: 3 },
  { name: "phone-light", colorScheme: "light", viewport: phone, columns: 6 },
  { name: "phone-dark", colorScheme: "dark", viewport: phone, columns: 6 },
] as const;

mkdirSync(folder, { recursive: true });
writeFileSync(log, "");
const browser = await launch();
const server = await localServer(["--follow", log]);
try {
  for (const { name, colorScheme, viewport, columns } of settings) {
    const page = await browser.newPage({ colorScheme, viewport, reducedMotion: "reduce" });
    await page.goto(server.url);
    const images = [];
    for (const [view, show] of Object.entries(views)) {
      await show(page);
      const image = await page.screenshot({ path: join(folder, `${name}-${view}.png`) });
      images.push(`<img width="100%" src="data:image/png;base64,${image.toString("base64")}">`);
    }
    await page.close();
    const sheet = await browser.newPage({ viewport: { width: 2200, height: 800 } });
    await sheet.setContent(`<body style="display: grid; gap: 8px; background: gray; grid-template-columns: repeat(${columns}, 1fr)">${images.join("")}`);
    await sheet.screenshot({ path: join(folder, `sheet-${name}.png`), fullPage: true });
    await sheet.close();
  }
} finally {
  await browser.close();
  await server.stop();
}
