// Moves the workspace in and out of the page: by link, and as a test case.
import { callEngine } from "../engine/builds";
import { exportCase } from "../exportCase";
import { messageOf } from "../text";
import { decodeFragment, encodeFragment } from "./link";
import { showPlayground } from "./navigation";
import { complain } from "./notice";
import { withoutSecrets } from "./secrets";
import { replace, workspace } from "./store";
import { sameWorkspace, toCall } from "./workspace";

const pageAddress = () => location.href.split("#")[0]!;

export async function shareLink(): Promise<{ link: string; hidesSecrets: boolean }> {
  const whole = workspace.peek();
  const shared = withoutSecrets(whole);
  return { link: `${pageAddress()}#${await encodeFragment(shared)}`, hidesSecrets: !sameWorkspace(shared, whole) };
}

async function openLink() {
  const fragment = location.hash.slice(1);
  if (!fragment) return;
  try {
    replace(await decodeFragment(fragment), "Opened a shared link.");
    showPlayground();
    // Otherwise a reload would open the link again, over the edits made since.
    history.replaceState(null, "", pageAddress());
  } catch (error) {
    complain(messageOf(error));
  }
}

export function openLinks(): Promise<void> {
  addEventListener("hashchange", () => void openLink());
  return openLink();
}

export async function downloadTestCase() {
  try {
    const call = toCall(workspace.peek());
    const { outcomes, diagnostics } = await callEngine(call);
    if (diagnostics.some(({ warning }) => !warning)) throw new Error("mend the problems that the results list first");
    if (!outcomes.some(({ rules }) => rules.length)) throw new Error("no rule applies to a resource");
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([new Uint8Array(exportCase(call, outcomes))], { type: "application/zip" }));
    link.download = "stile-test.zip";
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } catch (error) {
    complain(`This cannot be exported as a test: ${messageOf(error)}`);
  }
}
