import { callEngine } from "../engine/builds";
import { workspace } from "../state/store";
import { toCall } from "../state/workspace";
import { duration, plural } from "../text";
import { Dialog, Empty } from "./parts";
import { useAnswer } from "./useAnswer";

const enoughNanoseconds = 150e6;
const maxIterations = 100_000;

/** Runs ever longer rounds, which warms the engine up and keeps each round well within the watchdog's limit. */
async function measure() {
  const call = { ...toCall(workspace.peek()), call: "benchmark" } as const;
  for (let iterations = 1; ; iterations = Math.min(4 * iterations, maxIterations)) {
    const round = await callEngine({ ...call, iterations });
    const problem = round.diagnostics.find(({ warning }) => !warning);
    if (problem || !round.iterations) throw new Error(problem?.message ?? "There is no resource.");
    if (round.nanoseconds >= enoughNanoseconds || iterations === maxIterations) return round;
  }
}

export function Benchmark() {
  const { value: round, failure } = useAnswer(measure);
  return (
    <Dialog title="Benchmark">
      {!round ? <Empty title={failure ? "Nothing was measured" : "Measuring…"} busy={!failure}>{failure}</Empty> : (
        <>
          <dl class="figures">
            <div><dt>for each request</dt><dd>{duration(round.nanoseconds / round.iterations / 1000)}</dd></div>
            <div><dt>requests a second</dt><dd>{Math.round((round.iterations * 1e9) / round.nanoseconds).toLocaleString("en")}</dd></div>
          </dl>
          <p class="muted">
            The mean of {plural(round.iterations, "run")} on the first resource, from a review of {plural(round.reviewBytes, "byte")} to
            the reply's bytes. This is WebAssembly on one thread of your browser; the native webhook is faster.
          </p>
        </>
      )}
    </Dialog>
  );
}
