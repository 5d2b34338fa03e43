// Writes an evaluation as a folder that `stile test` passes.
import { strToU8, zipSync } from "fflate";
import type { EvaluateCall, Outcome, RuleResult } from "./protocol";
import { mocksOf } from "./testCase/mocks";
import { type Request, requestsOf } from "./testCase/requests";
import { at, inexpressible, isMapping, joinDocuments, type Mapping, readDocuments, readObjects, textAt, write } from "./testCase/yaml";

const folder = "stile-test";
const apiVersion = "cli.kyverno.io/v1alpha1";

/** Adds a file to the folder, and returns its name. */
type AddFile = (name: string, text: string) => string;

/** Returns a zip, or throws an Error that says what a test case cannot express. */
export function exportCase(call: EvaluateCall, outcomes: Outcome[]): Uint8Array {
  const files: Record<string, Uint8Array> = {};
  const add: AddFile = (name, text) => {
    files[`${folder}/${name}`] = strToU8(text);
    return name;
  };
  if (outcomes.every((outcome) => outcome.rules.length === 0)) throw inexpressible("an evaluation in which no rule gives a result");
  const requests = requestsOf(call, outcomes);
  if (new Set(outcomes.map((o) => `${o.kind}/${nameOf(o)}`)).size < outcomes.length) throw inexpressible("two requests for one object");
  const [user = "", ...otherUsers] = new Set(requests.map((request) => write(request.user ?? null)));
  if (otherUsers.length > 0) throw inexpressible("requests by different users");

  const policies = readObjects(call.policies);
  const exceptions = [...readObjects(call.exceptions), ...policies.filter(isException)];
  const mocks = mocksOf(call.lookups);
  // In a test, only mocks answer these. In the playground, the other resources do too.
  const callsTheAPI = (call.policies ?? "").includes("urlPath") && mocks.apiCallResponses.length === 0;
  if (callsTheAPI && outcomes.length > 1) throw inexpressible("an apiCall that the other resources may answer");
  if (outcomes.some(({ kind }) => kind === "GlobalContextEntry")) throw inexpressible("a GlobalContextEntry among the resources");
  // In the playground, a ConfigMap among the resources answers look-ups too.
  const configMaps = [...mocks.configMaps, ...requests.map(({ object }) => object).filter((object) => textAt(object, "kind") === "ConfigMap")];
  const readsConfigMaps = mocks.configMaps.length > 0 || (call.policies ?? "").includes("configMap");
  const existing = orNone(mocks.existing) && add("existing.yaml", joinDocuments(mocks.existing.map(write)));
  const values = valuesOf(call, policies, requests);
  const context = { apiVersion, kind: "Context", metadata: { name: "playground" }, spec: { resources: configMaps, images: orNone(mocks.images) } };
  const manifest = {
    apiVersion,
    kind: "Test",
    metadata: { name: "playground" },
    policies: [add("policies.yaml", inClusterOrder(call.policies))],
    resources: [add("resources.yaml", joinDocuments(requests.map(({ object }) => write(object))))],
    exceptions: orNone(exceptions) && [add("exceptions.yaml", joinDocuments(exceptions.map(write)))],
    targetResources: existing && [existing],
    variables: values && add("values.yaml", write(values)),
    userinfo: requests[0]?.user ? add("user.yaml", write({ apiVersion, kind: "UserInfo" }) + user) : undefined,
    context: readsConfigMaps || mocks.images.length > 0 ? add("context.yaml", write(context)) : undefined,
    apiCallResponses: orNone(mocks.apiCallResponses),
    globalContextEntries: orNone(mocks.globalContextEntries),
    results: outcomes.flatMap((outcome, i) => rowsOf(outcome, i + 1, policies, existing, add)),
  };
  add("kyverno-test.yaml", write(manifest));
  return zipSync(files);
}

const orNone = <T>(list: T[]) => (list.length > 0 ? list : undefined);
const nameOf = ({ namespace, name }: Outcome) => (namespace ? `${namespace}/${name}` : name);
const isException = (object: unknown) => textAt(object, "kind") === "PolicyException";
const policyName = (policy: unknown) => textAt(policy, "metadata", "name");

/** A test runs policies as listed; a cluster runs ClusterPolicies first, and each kind by name. */
function inClusterOrder(text: string | undefined): string {
  const keyOf = (policy: unknown) => `${textAt(policy, "kind")} ${policyName(policy)}`;
  const documents = readDocuments(text).filter(({ value }) => !isException(value));
  documents.sort((a, b) => (keyOf(a.value) < keyOf(b.value) ? -1 : 1));
  return joinDocuments(documents.map(({ document }) => document.toString({ directives: false, lineWidth: 0, flowCollectionPadding: false })));
}

function valuesOf(call: EvaluateCall, policies: unknown[], requests: Request[]): Mapping | undefined {
  const updates = requests.filter((request) => request.oldObject);
  for (const { outcome } of updates) {
    const isShared = requests.some((other) => other.outcome !== outcome && other.outcome.name === outcome.name);
    if (isShared) throw inexpressible(`an old object for one of several resources named ${outcome.name}`);
  }
  const resources = updates.map(({ outcome, oldObject }) => ({ name: outcome.name, values: { "request.oldObject": oldObject } }));
  const namespaces = [...new Set(requests.map(({ outcome }) => outcome.namespace))]
    .map((name) => {
      const given = requests.find(({ outcome }) => outcome.kind === "Namespace" && outcome.name === name);
      const written = at(given?.object, "metadata", "labels");
      return { name, labels: { ...(isMapping(written) ? written : {}), ...call.namespaceLabels } };
    })
    .filter(({ name, labels }) => name && Object.keys(labels).length > 0);
  if (resources.length + namespaces.length === 0) return undefined;
  const names = new Set(policies.filter((policy) => !isException(policy)).map(policyName));
  return {
    apiVersion,
    kind: "Values",
    policies: orNone(resources) && [...names].map((name) => ({ name, resources })),
    namespaceSelector: orNone(namespaces),
  };
}

function verifiesImages(policy: unknown, rule: string): boolean {
  const name = rule.replace(/^autogen-(cronjob-)?/, "");
  const rules = [at(policy, "spec", "rules")].flat();
  return textAt(policy, "kind").endsWith("ImageValidatingPolicy") || rules.some((written) => textAt(written, "name") === name && at(written, "verifyImages"));
}

function rowsOf(outcome: Outcome, number: number, policies: unknown[], existing: string | undefined, add: AddFile): Mapping[] {
  const mutates = (result: RuleResult) => result.type === "mutate" && result.status === "pass";
  // A row is compared with the object after its policy, and only the final object is known.
  // Digests are pinned after every mutation, so then it is the object of the image rules' rows.
  const sourceOf = (name: string) => policies.find((candidate) => policyName(candidate) === name.split("/").at(-1));
  const pins = (result: RuleResult) => outcome.after !== outcome.before && verifiesImages(sourceOf(result.policy), result.rule);
  const lastMutator = outcome.rules.some(pins) ? undefined : outcome.rules.filter(mutates).at(-1)?.policy;
  const byRule = new Map<string, [RuleResult, ...RuleResult[]]>();
  for (const result of outcome.rules) {
    const key = JSON.stringify([result.policy, result.rule]);
    const earlier = byRule.get(key);
    byRule.set(key, earlier ? [...earlier, result] : [result]);
  }
  return [...byRule.values()].map((results, i) => {
    const [first] = results;
    const { policy, rule, type, status } = first;
    if (results.some((result) => result.status !== status)) throw inexpressible(`different results of ${policy}/${rule} for one resource`);
    const generated = results.flatMap((result) => result.generated ?? []);
    const targets = results.flatMap((result) => result.patchedTarget ?? []);
    const patched = pins(first) || (mutates(first) && policy === lastMutator) ? [outcome.after].filter(Boolean) : targets;
    const suffix = `${String(number)}-${String(i + 1)}.yaml`;
    const isUnscored = at(sourceOf(policy), "metadata", "annotations", "policies.kyverno.io/scored") === "false";
    return {
      policy,
      rule,
      kind: outcome.kind,
      resources: [nameOf(outcome)],
      operation: outcome.operation === "CREATE" ? undefined : outcome.operation,
      patchedResources: orNone(patched) && add(`patched-${suffix}`, joinDocuments(patched)),
      cloneSourceResource: type === "generate" ? existing : undefined,
      generatedResource: orNone(generated) && add(`generated-${suffix}`, joinDocuments(generated)),
      result: status === "fail" && isUnscored ? "warn" : status,
    };
  });
}
