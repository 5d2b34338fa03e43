import { useSignal } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { examples, searchExamples, workspaceOf } from "../state/examples";
import { showPlayground } from "../state/navigation";
import { loadEarlier } from "../state/storage";
import { replace, restoreEarlier } from "../state/store";
import { emptyWorkspace } from "../state/workspace";
import { Dialog, Empty } from "./parts";

function Card({ title, summary, tags = [], open }: { title: string; summary: string; tags?: string[]; open: () => void }) {
  const choose = () => {
    open();
    showPlayground();
  };
  return (
    <button class="card" onClick={choose}>
      <strong>{title}</strong>
      <span class="muted">{summary}</span>
      <span class="tags">{tags.map((tag) => <span key={tag} class="pill plain">{tag}</span>)}</span>
    </button>
  );
}

export function Gallery() {
  const query = useSignal("");
  const earlier = useMemo(loadEarlier, []);
  const found = searchExamples(query.value);
  return (
    <Dialog title="Examples" wide>
      <input type="search" autofocus aria-label="Search the examples" placeholder={`Search ${examples.length} examples`} value={query} onInput={(event) => (query.value = event.currentTarget.value)} />
      {!query.value && earlier.length > 0 && (
        <>
          <h3>Your earlier work</h3>
          <div class="cards">
            {earlier.map(({ workspace, time }) => (
              <Card title={/^ +name: *(.+)/m.exec(workspace.policies)?.[1] ?? "Untitled"} summary={`Set aside ${new Date(time).toLocaleString()}`} open={() => restoreEarlier(workspace)} />
            ))}
          </div>
          <h3>Examples</h3>
        </>
      )}
      <div class="cards">
        {found.map((example) => <Card key={example.slug} {...example} open={() => replace(workspaceOf(example), `Opened “${example.title}”.`)} />)}
        {!query.value && <Card title="Blank" summary="Start from empty editors." open={() => replace(emptyWorkspace, "Emptied the editors.")} />}
      </div>
      {!found.length && <Empty title="No example matches">Try fewer words, or a policy field such as preconditions.</Empty>}
    </Dialog>
  );
}
