import { useSignal } from "@preact/signals";
import { keptDecisions } from "../state/decision";
import { clearDecisions, decisions, missed, openDecision, paused, sources, togglePause, type LiveDecision } from "../state/live";
import { duration, plural } from "../text";
import { Empty } from "./parts";
import { nameOf } from "./Verdict";

const tones = new Map([["allowed", "good"], ["denied", "bad"], ["mutated", "info"]]);

function Row({ decision }: { decision: LiveDecision }) {
  const { time, outcome, operation, kind, user, microseconds, rules = [] } = decision.summary;
  return (
    <li>
      <button class="decision" disabled={!decision.hasReview} onClick={() => openDecision(decision)}>
        <span class={`pill ${tones.get(outcome) ?? "plain"}`}>{outcome}</span>
        <span class="subject">
          <span><span class="muted">{operation} {kind}</span> <strong>{nameOf(decision.summary)}</strong>{user && <span class="muted"> by {user}</span>}</span>
          {rules.map(({ policy, rule, message }, index) => <small key={index} class="muted">{policy}/{rule}: {message}</small>)}
          {!decision.hasReview && <small class="muted">The request was too large to log, so it cannot be opened.</small>}
        </span>
        <span class="time">{duration(microseconds)} · {new Date(time).toLocaleTimeString()}</span>
      </button>
    </li>
  );
}

function Waiting() {
  const { following } = sources.value;
  if (decisions.value.length) return <Empty title="No decision matches" />;
  if (following) return <Empty title="Waiting for a decision">Following <code>{following}</code>. Click a decision to try the policies in the editor on it.</Empty>;
  return <Empty title="No log is followed">Run <code>stile serve --decision-log FILE</code>, and then <code>stile-playground --follow FILE</code>.</Empty>;
}

export function Decisions() {
  const query = useSignal("");
  const shown = decisions.value.filter(({ summary }) => JSON.stringify(summary).toLowerCase().includes(query.value.toLowerCase()));
  return (
    <main class="live">
      <section class="panel">
        <div class="panel-title">
          <h2>Decisions <small class="muted">the latest {keptDecisions}{missed.value > 0 && `; ${plural(missed.value, "line")} missed`}</small></h2>
          <input type="search" aria-label="Filter the decisions" placeholder="Filter" value={query} onInput={(event) => (query.value = event.currentTarget.value)} />
          <button class="button small" onClick={togglePause}>{paused.value ? "Resume" : "Pause"}</button>
          <button class="button small" onClick={clearDecisions}>Clear</button>
        </div>
        <div class="tab-panel">{shown.length ? <ul>{shown.map((decision) => <Row key={decision.id} decision={decision} />)}</ul> : <Waiting />}</div>
      </section>
    </main>
  );
}
