import { diffLines } from "diff";
import { useMemo } from "preact/hooks";
import { Code } from "./parts";

const patienceMs = 200;

export function Diff({ before, after }: { before: string; after: string }) {
  const changes = useMemo(() => diffLines(before, after, { timeout: patienceMs }), [before, after]);
  if (!changes) return <Code title="After mutation (too many changes to compare)" text={after} />;
  return (
    <Code title="The resource after mutation" text={after}>
      <div class="diff">
        {changes.flatMap(({ added, removed, value }) => {
          const Line = added ? "ins" : removed ? "del" : "span";
          return value.replace(/\n$/, "").split("\n").map((line) => <Line>{line}</Line>);
        })}
      </div>
    </Code>
  );
}
