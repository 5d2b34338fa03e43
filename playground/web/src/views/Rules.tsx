import type { RuleResult, Status, Violation } from "../protocol";
import { marks, reveal } from "../state/navigation";
import { Icon, type IconName } from "./Icon";
import { Empty } from "./parts";

const looks: Record<Status, { order: number; tone: string; icon: IconName }> = {
  error: { order: 0, tone: "warn", icon: "alert" },
  fail: { order: 1, tone: "bad", icon: "cross" },
  pass: { order: 2, tone: "good", icon: "check" },
  skip: { order: 3, tone: "plain", icon: "dash" },
};

function ViolationButton({ violation: { path, found, expected, inResource, inPolicy } }: { violation: Violation }) {
  const lines = [inResource.line && `resource line ${inResource.line}`, inPolicy.line && `policy line ${inPolicy.line}`].filter(Boolean);
  return (
    <button class="violation" aria-pressed={marks.value.includes(inResource)} onClick={() => reveal(inResource, inPolicy)}>
      {path && <code class="path">{path}</code>}
      {found && <><span class="muted">found</span><code class="found">{found}</code></>}
      {expected && <><span class="muted">expected</span><code class="expected">{expected}</code></>}
      {lines.length > 0 && <span class="jump">Show {lines.join(" and ")}</span>}
    </button>
  );
}

function Rule({ result }: { result: RuleResult }) {
  const { tone, icon } = looks[result.status];
  const audited = result.status === "fail" && result.audit;
  return (
    <li class={`rule ${audited ? "warn" : tone}`}>
      <button class="rule-head" title="Show the rule" onClick={() => reveal(result.place)}>
        <span class="seal"><Icon name={icon} /></span>
        <span class="rule-name"><strong>{result.rule}</strong><span class="muted">{result.policy} · {result.type}</span></span>
        <span class="pill">{result.status}{audited && " · audit"}</span>
      </button>
      {result.message && result.status !== "pass" && <p>{result.message}</p>}
      {result.violations?.map((violation, index) => <ViolationButton key={index} violation={violation} />)}
    </li>
  );
}

export function Rules({ rules }: { rules: RuleResult[] }) {
  if (!rules.length) return <Empty title="No rule applies">No policy matches this resource and request. The trace tells why.</Empty>;
  const sorted = rules.toSorted((a, b) => looks[a.status].order - looks[b.status].order);
  return <ul class="rules">{sorted.map((result, index) => <Rule key={index} result={result} />)}</ul>;
}
