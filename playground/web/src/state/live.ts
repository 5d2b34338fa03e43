// The connection to stile-playground, which sends a watched folder's files and a webhook's decisions.
import { signal } from "@preact/signals";
import type { Decision, LiveMessage } from "../protocol";
import { parseDecision, reviewText, thoseToKeep } from "./decision";
import { showPlayground } from "./navigation";
import { complain, notice, type Notice } from "./notice";
import { replace } from "./store";

const redrawMs = 100;
const firstRetryMs = 250;
const longestRetryMs = 5000;

export interface LiveDecision {
  id: number;
  line: string;
  summary: Omit<Decision, "review">;
  hasReview: boolean;
}

export const isLive = document.querySelector<HTMLMetaElement>('meta[name="stile-live"]')?.content === "on";
export const connected = signal(false);
export const sources = signal<{ watching?: string; following?: string }>({});
/** Newest first. */
export const decisions = signal<LiveDecision[]>([]);
export const missed = signal(0);
export const paused = signal(false);

let kept: LiveDecision[] = [];
let lastId = 0;
let redraw: ReturnType<typeof setTimeout> | undefined;
let lastFiles = { policies: "", resources: "", exceptions: "" };
let folderNotice: Notice | undefined;
let redactionNotice: Notice | undefined;

function addDecision(line: string) {
  const decision = parseDecision(line);
  if (!decision) {
    missed.value++;
    return;
  }
  // The server repeats its recent decisions to a page that reconnects.
  if (kept.some((known) => known.line === line)) return;
  const { review, ...summary } = decision;
  kept = thoseToKeep([{ id: ++lastId, line, summary, hasReview: Boolean(review) }, ...kept]);
  redraw ??= setTimeout(() => {
    redraw = undefined;
    if (!paused.value) decisions.value = kept;
  }, redrawMs);
}

function takeFiles({ policies, resources, exceptions, problems }: Extract<LiveMessage, { type: "files" }>) {
  if (notice.value === folderNotice) notice.value = undefined;
  // An unchanged folder, sent again on reconnecting, must not undo edits made in the page.
  if (policies !== lastFiles.policies || resources !== lastFiles.resources || exceptions !== lastFiles.exceptions) {
    // A pane that the folder does not fill is the user's: it may hold a decision under study, or a policy being typed.
    replace({
      ...(policies || lastFiles.policies ? { policies, exceptions } : {}),
      ...(exceptions || lastFiles.exceptions ? { exceptions } : {}),
      ...(resources || lastFiles.resources ? { resources } : {}),
    }, "Loaded the watched folder.");
  }
  lastFiles = { policies, resources, exceptions };
  if (problems.length) notice.value = folderNotice = { text: `In the watched folder: ${problems.join("; ")}`, problem: true };
}

function connect(retryMs: number) {
  const address = new URL("live", location.href);
  address.protocol = address.protocol.replace("http", "ws");
  const socket = new WebSocket(address);
  socket.onmessage = ({ data }: MessageEvent<string>) => {
    const message = JSON.parse(data) as LiveMessage;
    switch (message.type) {
      case "hello":
        if (message.version !== 1) {
          socket.onclose = socket.onmessage = null;
          socket.close();
          return complain("stile-playground is newer than this page. Reload it.");
        }
        retryMs = firstRetryMs;
        connected.value = true;
        sources.value = message;
        return;
      case "files":
        return takeFiles(message);
      case "decision":
        return addDecision(message.line);
      case "dropped":
        missed.value += message.count;
    }
  };
  socket.onclose = () => {
    connected.value = false;
    setTimeout(() => connect(Math.min(2 * retryMs, longestRetryMs)), retryMs);
  };
}

export function connectIfLive() {
  if (isLive) connect(firstRetryMs);
}

export function togglePause() {
  paused.value = !paused.value;
  decisions.value = kept;
}

export function clearDecisions() {
  decisions.value = kept = [];
  missed.value = 0;
}

export function openDecision({ line, summary }: LiveDecision) {
  if (notice.value === redactionNotice) notice.value = undefined;
  const before = notice.value;
  replace({ resources: reviewText(line) }, "Opened the decision's request.");
  if (summary.redacted) {
    const setAside = notice.value === before ? undefined : notice.value;
    const warning = "The log replaced secret values in this request with “(hidden)”, so the verdict here may differ from the webhook's.";
    notice.value = redactionNotice = { ...setAside, text: setAside ? `${warning} ${setAside.text}` : warning };
  }
  showPlayground();
}
