import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import type { Outcome } from "../protocol";
import { evaluation, slow, type Evaluation } from "../state/evaluation";
import { chosenOutcome, reveal } from "../state/navigation";
import { duration, plural } from "../text";
import { Icon, type IconName } from "./Icon";

interface Summary {
  title: string;
  detail: string;
  tone: "good" | "bad" | "warn" | "info" | "plain";
  icon: IconName;
}

export const nameOf = ({ kind, namespace, name }: { kind: string; namespace?: string; name?: string }) =>
  `${namespace && kind !== "Namespace" ? `${namespace}/` : ""}${name || "(no name)"}`;

function summariseOutcome(outcome: Outcome): Summary {
  const detail = `${outcome.operation} ${outcome.kind} ${nameOf(outcome)}`;
  if (!outcome.allowed) return { title: "Denied", detail, tone: "bad", icon: "cross" };
  if (outcome.rules.some(({ status }) => status === "fail" || status === "error")) return { title: "Allowed, with findings", detail, tone: "warn", icon: "alert" };
  if (outcome.patch) return { title: "Allowed, and mutated", detail, tone: "info", icon: "pencil" };
  return { title: "Allowed", detail, tone: "good", icon: "check" };
}

function summarise(answer: Evaluation | undefined): Summary {
  if (!answer) return { title: "Starting", detail: "Loading the engine…", tone: "plain", icon: "dash" };
  if (answer.failure) return { title: "Stopped", detail: "There is no verdict.", tone: "warn", icon: "alert" };
  // A verdict that leaves out a broken policy would mislead.
  const problems = answer.diagnostics.filter(({ warning }) => !warning).length;
  if (problems) return { title: plural(problems, "problem"), detail: "The verdict returns when the texts are valid.", tone: "warn", icon: "alert" };
  const { outcomes } = answer;
  if (!outcomes[0]) return { title: "Ready", detail: "Waiting for a resource.", tone: "plain", icon: "dash" };
  if (outcomes.length === 1) return summariseOutcome(outcomes[0]);
  const denied = outcomes.filter(({ allowed }) => !allowed).length;
  const detail = `${plural(outcomes.length, "resource")}, ${outcomes.filter(({ patch }) => patch).length} mutated`;
  if (denied) return { title: `Denied ${denied} of ${outcomes.length}`, detail, tone: "bad", icon: "cross" };
  const findings = outcomes.map(summariseOutcome).find(({ tone }) => tone === "warn");
  return findings ? { ...findings, detail } : { title: `Allowed all ${outcomes.length}`, detail, tone: "good", icon: "check" };
}

export function Verdict() {
  const { title, detail, tone, icon } = summarise(evaluation.value);
  const milliseconds = evaluation.value?.milliseconds;
  return (
    <div class={`verdict ${tone}`}>
      <span class="seal"><Icon name={icon} /></span>
      <div role="status"><h2>{title}</h2><p>{detail}</p></div>
      {slow.value ? <span class="spinner" title="Evaluating" /> : milliseconds !== undefined && (
        <span class="time" title="How long the engine took to answer">{duration(milliseconds * 1000)}</span>
      )}
    </div>
  );
}

/** Keeps the verdict in sight on a narrow screen, where the results are below the editors. */
export function VerdictShortcut() {
  const { title, tone, icon } = summarise(evaluation.value);
  const resultsInSight = useSignal(true);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => (resultsInSight.value = entries.at(-1)!.isIntersecting), { rootMargin: "0px 0px -60px" });
    observer.observe(document.querySelector(".results")!);
    return () => observer.disconnect();
  }, []);
  if (resultsInSight.value) return null;
  return (
    <button class={`shortcut ${tone}`} aria-label={`${title}: go to the results`} onClick={() => document.querySelector(".results")?.scrollIntoView()}>
      <Icon name={icon} />{title}
    </button>
  );
}

export function OutcomePicker({ outcomes, shown }: { outcomes: Outcome[]; shown: Outcome }) {
  return (
    <div class="picker" role="group" aria-label="Resource on show">
      {outcomes.map((outcome, index) => {
        const { title, tone, icon } = summariseOutcome(outcome);
        const choose = () => {
          chosenOutcome.value = index;
          reveal(outcome.place);
        };
        return (
          <button key={index} class={tone} title={title} aria-pressed={outcome === shown} onClick={choose}>
            <Icon name={icon} /><span class="muted">{outcome.kind}</span> {outcome.name}
          </button>
        );
      })}
    </div>
  );
}
