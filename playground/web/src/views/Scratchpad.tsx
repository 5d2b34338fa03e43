import { useSignal } from "@preact/signals";
import { Editor } from "../editor/Editor";
import { callEngine } from "../engine/builds";
import { search } from "../state/evaluation";
import { edit, workspace } from "../state/store";
import { Code, Empty } from "./parts";
import { Problems } from "./Results";
import { useAnswer } from "./useAnswer";

function Answer() {
  if (!search.value) return <Empty title="Loading the engine" busy />;
  const { failure, diagnostics, result } = search.value;
  if (failure) return <Empty title="No answer">{failure}</Empty>;
  if (diagnostics.length) return <Problems diagnostics={diagnostics} />;
  return result === undefined ? <Empty title="Type an expression">For instance, metadata.name.</Empty> : <Code title="JSON" text={result} />;
}

function Functions() {
  const { value, failure } = useAnswer(() => callEngine({ call: "describe" }));
  const query = useSignal("");
  const found = value?.functions.filter(({ name, description }) => `${name} ${description}`.toLowerCase().includes(query.value.toLowerCase()));
  return (
    <section class="panel input functions">
      <div class="panel-title">
        <h2>Functions</h2>
        <input type="search" aria-label="Search the functions" placeholder="Search" value={query} onInput={(event) => (query.value = event.currentTarget.value)} />
      </div>
      <dl class="tab-panel" tabIndex={0}>
        {found?.map(({ name, signature, description }) => <div key={name}><dt><code>{signature}</code></dt><dd class="muted">{description}</dd></div>)}
        {(failure || found?.length === 0) && <Empty title={failure ?? "No function matches"} />}
      </dl>
    </section>
  );
}

export const Scratchpad = () => (
  <main class="scratchpad">
    <label class="panel expression">
      <span>Expression</span>
      <input spellcheck={false} autocapitalize="off" placeholder="spec.containers[].image" aria-invalid={search.value?.diagnostics.some(({ place }) => place.pane === "expression")}
        value={workspace.value.expression} onInput={(event) => edit({ expression: event.currentTarget.value })} />
    </label>
    <section class="panel answer" aria-label="Result">
      <div class="panel-title"><h2>Result</h2></div>
      <div class="tab-panel"><Answer /></div>
    </section>
    <section class="panel input document">
      <div class="panel-title">
        <h2>Document</h2>
        <button class="button small" onClick={() => edit({ document: workspace.value.resources.split(/^---.*\n/m).find((text) => text.trim()) ?? "" })}>Use the first resource</button>
      </div>
      <div class="tab-panel"><Editor pane="document" label="Document" hint="The YAML or JSON to search." /></div>
    </section>
    <Functions />
  </main>
);
