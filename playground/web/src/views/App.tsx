import { dragging } from "../state/files";
import { dialog, view } from "../state/navigation";
import { notice } from "../state/notice";
import { Benchmark } from "./Benchmark";
import { Decisions } from "./Decisions";
import { Gallery } from "./Gallery";
import { Header } from "./Header";
import { Icon } from "./Icon";
import { PolicyPanel, ResourcePanel } from "./Inputs";
import { Results } from "./Results";
import { Scratchpad } from "./Scratchpad";
import { Share } from "./Share";
import { VerdictShortcut } from "./Verdict";

function NoticeBar() {
  if (!notice.value) return null;
  const { text, problem, action } = notice.value;
  return (
    <div class={`notice ${problem ? "bad" : "info"}`} role="alert">
      <span>{text}</span>
      {action && <button class="button small" onClick={action.run}>{action.label}</button>}
      <button class="button quiet" aria-label="Dismiss" onClick={() => (notice.value = undefined)}><Icon name="cross" /></button>
    </div>
  );
}

export const App = () => (
  <>
    <Header />
    <NoticeBar />
    {view.value === "playground" && <main class="playground"><PolicyPanel /><ResourcePanel /><Results /><VerdictShortcut /></main>}
    {view.value === "jmespath" && <Scratchpad />}
    {view.value === "live" && <Decisions />}
    <footer>
      <span><Icon name="lock" /> The engine runs in this tab. Nothing that you type leaves it.</span>
      <span class="keys"><kbd>Ctrl</kbd> <kbd>Space</kbd> completes · <kbd>Esc</kbd> <kbd>Tab</kbd> leaves an editor</span>
    </footer>
    {dialog.value === "examples" && <Gallery />}
    {dialog.value === "share" && <Share />}
    {dialog.value === "benchmark" && <Benchmark />}
    {dragging.value && <div class="drop"><strong>Drop YAML or JSON files</strong></div>}
  </>
);
