import { useRef } from "preact/hooks";
import { openFiles } from "../state/files";
import { connected, decisions, isLive, sources } from "../state/live";
import { dialog, view } from "../state/navigation";
import { downloadTestCase } from "../state/sharing";
import { dark, toggleTheme } from "../state/theme";
import { Icon, type IconName } from "./Icon";

const Action = ({ icon, label, run, look = "quiet" }: { icon: IconName; label: string; run: () => void; look?: string }) => (
  <button class={`button ${look}`} aria-label={label} title={label} onClick={run}><Icon name={icon} /><span class="label">{label}</span></button>
);

function Connection() {
  const { watching } = sources.value;
  const text = !connected.value ? "Reconnecting…" : watching ? `Watching ${watching}` : "Connected";
  return <span class={`connection ${connected.value ? "good" : "warn"}`} title={text} role="status"><span class="dot" /><span>{text}</span></span>;
}

export function Header() {
  const picker = useRef<HTMLInputElement>(null);
  const go = (to: typeof view.value) => ({ "aria-current": view.value === to, onClick: () => (view.value = to) });
  function pick() {
    const input = picker.current!;
    if (input.files?.length) void openFiles([...input.files]);
    input.value = "";
  }
  return (
    <header class="top">
      <h1><img src="icon.svg" alt="" width="26" height="26" />Stile</h1>
      <nav aria-label="Views">
        <button {...go("playground")}>Playground</button>
        <button {...go("jmespath")}>JMESPath</button>
        {isLive && <button {...go("live")}>Decisions{decisions.value.length > 0 && <span class="count" aria-hidden="true">{decisions.value.length}</span>}</button>}
      </nav>
      {isLive && <Connection />}
      <div class="actions">
        <Action icon="grid" label="Examples" look="" run={() => (dialog.value = "examples")} />
        <Action icon="folder" label="Open files" run={() => picker.current!.click()} />
        <Action icon="bolt" label="Benchmark" run={() => (dialog.value = "benchmark")} />
        <Action icon="download" label="Export test" run={() => void downloadTestCase()} />
        <Action icon={dark.value ? "sun" : "moon"} label={dark.value ? "Light theme" : "Dark theme"} look="quiet icon-only" run={toggleTheme} />
        <Action icon="link" label="Share" look="primary" run={() => (dialog.value = "share")} />
        <input ref={picker} type="file" accept=".yaml,.yml,.json" multiple hidden onChange={pick} />
      </div>
    </header>
  );
}
