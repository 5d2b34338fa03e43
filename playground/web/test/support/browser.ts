import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, type Page } from "playwright-core";

function findChromium(): string {
  const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => [join(folder, "chromium"), join(folder, "chromium-browser")]);
  const found = process.env.CHROMIUM || onPath.find((file) => existsSync(file));
  if (!found) throw new Error("chromium is not on PATH. Install it, or set CHROMIUM to the browser's path.");
  return found;
}

export const launch = () => chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });

export const verdict = (page: Page, title: string) => page.locator(".verdict").getByRole("heading", { name: title, exact: true }).waitFor();
export const click = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
export const tab = (page: Page, name: string) => page.getByRole("tab", { name, exact: true }).click();
export const editor = (page: Page, name: string) => page.getByRole("textbox", { name, exact: true });

/** Replaces an editor's text, as a paste would. */
export async function write(page: Page, name: string, text: string) {
  await editor(page, name).press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}
