import type { Step } from "../protocol";
import { Empty } from "./parts";

const tones = new Map([["pass", "good"], ["true", "good"], ["fail", "bad"], ["error", "warn"]]);

function Node({ step: { type, subject, outcome, detail, steps } }: { step: Step }) {
  const line = (
    <>
      <span class="muted">{type}</span> {subject && subject !== type && <code>{subject}</code>}{" "}
      {outcome && <span class={`pill ${tones.get(outcome) ?? "plain"}`}>{outcome}</span>}
      {detail && <span class="detail">{detail}</span>}
    </>
  );
  if (!steps?.length) return <li><div class="leaf">{line}</div></li>;
  return <li><details open><summary>{line}</summary><Steps steps={steps} /></details></li>;
}

const Steps = ({ steps }: { steps: Step[] }) => <ul>{steps.map((step, index) => <Node key={index} step={step} />)}</ul>;

export const Trace = ({ steps }: { steps: Step[] }) =>
  steps.length ? <div class="trace"><Steps steps={steps} /></div> : <Empty title="Nothing to trace">No policy looks at this kind of resource.</Empty>;
