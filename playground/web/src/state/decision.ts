// Reads the lines of a decision log.
import type { Decision } from "../protocol";

export const keptDecisions = 200;
const keptCharacters = 16 * 1024 * 1024;

export function thoseToKeep<T extends { line: string }>(newestFirst: T[]): T[] {
  let size = 0;
  return newestFirst.filter(({ line }, index) => index < keptDecisions && (size += line.length) <= keptCharacters);
}

const isText = (value: unknown) => typeof value === "string";

/** Gives undefined for a line that is not a decision of version 1. */
export function parseDecision(line: string): Decision | undefined {
  try {
    const decision = JSON.parse(line) as Decision;
    const { time, phase, outcome, operation, kind, namespace = "", name = "", user = "", rules = [] } = decision;
    const texts = [time, phase, outcome, operation, kind, namespace, name, user, ...rules.flatMap((rule) => [rule.policy, rule.rule, rule.message])];
    return decision.version === 1 && typeof decision.microseconds === "number" && texts.every(isText) ? decision : undefined;
  } catch {
    return undefined;
  }
}

/** The line's AdmissionReview, indented. Numbers keep their digits where the browser allows it. */
export function reviewText(line: string): string {
  const { rawJSON } = JSON as { rawJSON?: (source: string) => unknown };
  const exact = (_key: string, value: unknown, context?: { source?: string }) =>
    typeof value === "number" && rawJSON && context?.source ? rawJSON(context.source) : value;
  return `${JSON.stringify((JSON.parse(line, exact) as Decision).review, null, 2)}\n`;
}
