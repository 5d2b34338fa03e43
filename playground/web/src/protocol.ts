// The JSON that goes in and out of stile.wasm. docs/playground-wasm.md describes the exports that carry it.

export type Operation = "CREATE" | "UPDATE" | "DELETE" | "CONNECT";
export type Status = "pass" | "fail" | "skip" | "error";

/** The texts of an evaluation. Each is YAML or JSON, and may have several documents. */
export type Pane = "policies" | "resources" | "oldResources" | "exceptions" | "lookups";

export interface User {
  username?: string;
  groups?: string[];
  roles?: string[];
  clusterRoles?: string[];
}

export interface EvaluateCall extends Partial<Record<Pane, string>> {
  call: "evaluate";
  /** It does not apply to an AdmissionReview among the resources, nor do oldResources and user. */
  operation?: Operation;
  user?: User;
  namespaceLabels?: Record<string, string>;
  explain?: boolean;
}

/** Evaluates the first resource `iterations` times, from review bytes to reply bytes, and reports the time. */
export interface BenchmarkCall extends Omit<EvaluateCall, "call" | "explain"> {
  call: "benchmark";
  iterations: number;
}

export interface SearchCall {
  call: "search";
  expression: string;
  document: string;
}

export interface DescribeCall {
  call: "describe";
}

export type Call = EvaluateCall | BenchmarkCall | SearchCall | DescribeCall;

/** Lines and columns count from 1, and are 0 when unknown. Columns count code points. */
export interface Place {
  pane: Pane | "expression" | "document";
  line: number;
  column: number;
}

export interface Diagnostic {
  place: Place;
  message: string;
  suggestion?: string;
  warning?: boolean;
  /** Set when the problem is a feature that this build lacks. */
  feature?: string;
}

export interface Violation {
  path: string;
  found: string;
  expected: string;
  inResource: Place;
  inPolicy: Place;
}

export interface RuleResult {
  policy: string;
  rule: string;
  type: string;
  status: Status;
  message: string;
  denies?: boolean;
  audit?: boolean;
  place: Place;
  violations?: Violation[];
  /** YAML. */
  generated?: string[];
  target?: string;
  patchedTarget?: string;
}

export interface Step {
  type: string;
  subject?: string;
  outcome?: string;
  detail?: string;
  steps?: Step[];
}

export interface Outcome {
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
  operation: Operation;
  place: Place;
  allowed: boolean;
  rules: RuleResult[];
  /** The object before and after its mutations, as YAML in one layout, so that their lines can be compared. */
  before: string;
  after: string;
  /** The JSON Patch, as JSON text, so that large integers stay exact. Absent if nothing changed. */
  patch?: string;
  /** What `kubectl apply` would print, warnings included. */
  kubectl: string;
  trace?: Step[];
}

export interface Replies {
  evaluate: { diagnostics: Diagnostic[]; outcomes: Outcome[] };
  benchmark: { diagnostics: Diagnostic[]; iterations: number; nanoseconds: number; reviewBytes: number };
  /** result is indented JSON. */
  search: { diagnostics: Diagnostic[]; result?: string };
  describe: { version: 1; functions: { name: string; signature: string; description: string }[] };
}

/** The reply to a call that is itself malformed or too large, or whose reply would be. */
export interface Failure {
  error: string;
}

/** One item of the list in the pane "lookups". It answers the look-ups whose fields equal those that it has. */
export interface Lookup {
  type: "configMap" | "apiCall" | "service" | "globalContext" | "resources";
  namespace?: string;
  name?: string;
  kind?: string;
  url?: string;
  method?: string;
  answer?: unknown;
  error?: string;
}

/** Another sort of item in that pane. Beside its type, it has the fields of an item of a Context's images. */
export interface ImageLookup {
  type: "image";
  [field: string]: unknown;
}

// The messages of stile-playground's WebSocket, at "live" beside the page.

/** One line of a decision log. */
export interface Decision {
  version: 1;
  time: string;
  phase: "mutate" | "validate";
  outcome: "allowed" | "denied" | "mutated" | "exempt";
  microseconds: number;
  operation: Operation;
  kind: string;
  namespace?: string;
  name?: string;
  user?: string;
  /** The rules that failed or gave an error. */
  rules?: { policy: string; rule: string; status: Status; message: string }[];
  /** True if values were hidden, so that the review may now be decided differently. */
  redacted?: boolean;
  /** The AdmissionReview, less a Secret's data. Absent if it was too large to log. */
  review?: unknown;
}

export type LiveMessage =
  | { type: "hello"; version: 1; watching?: string; following?: string }
  /** The whole folder, on connecting and after each save. The server has sorted the documents into panes. */
  | { type: "files"; names: string[]; policies: string; resources: string; exceptions: string; problems: string[] }
  /** line is a Decision as JSON text. */
  | { type: "decision"; line: string }
  | { type: "dropped"; count: number };
