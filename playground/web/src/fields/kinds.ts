// The kinds that completion knows. To add one, add a row to `kinds`.
import * as cel from "./cel";
import { background, conditions, context, deletionPropagationPolicy, exclude, failurePolicy, match, podSecurityExclusions } from "./common";
import { imageValidating } from "./images";
import { failureAction, failureActionOverrides, generateExisting, mutateExistingOnPolicyUpdate, rules } from "./rule";
import { choice, type Fields, flag, group, leaf } from "./schema";

export interface Kind {
  detail: string;
  /** The preferred one first. */
  apiVersions: string[];
  spec: Fields;
}

const timeout = leaf("how long the API server waits, in seconds");

const policy: Fields = {
  rules,
  background,
  admission: flag("apply it to requests"),
  applyRules: choice("how many rules apply", { All: "every rule that matches", One: "stop after the first" }),
  emitWarning: flag("tell the client of audits and mutations"),
  webhookConfiguration: group("how the API server calls it", { failurePolicy, timeoutSeconds: timeout }),
  useServerSideApply: flag("generate by server-side apply"),
  validationFailureAction: failureAction,
  validationFailureActionOverrides: failureActionOverrides,
  failurePolicy,
  webhookTimeoutSeconds: timeout,
  mutateExistingOnPolicyUpdate,
  generateExisting,
  generateExistingOnPolicyUpdate: flag("deprecated: use generateExisting"),
  schemaValidation: flag("deprecated: has no effect"),
};

const exception: Fields = {
  exceptions: group("the rules to waive", {
    policyName: leaf("name, or namespace/name for a Policy"),
    ruleNames: leaf("its rules, with * and ?"),
  }),
  match,
  conditions: conditions("waive only if these hold"),
  podSecurity: podSecurityExclusions,
  background,
};

const cleanup: Fields = {
  schedule: leaf("when it runs, in cron format"),
  match,
  exclude,
  context,
  conditions: conditions("delete only if these hold"),
  deletionPropagationPolicy,
};

const v1 = ["kyverno.io/v1", "kyverno.io/v2beta1"];
const v2 = ["kyverno.io/v2", "kyverno.io/v2beta1", "kyverno.io/v2alpha1"];
const celVersions = ["v1", "v1beta1", "v1alpha1"].map((version) => `policies.kyverno.io/${version}`);
const kubernetes = ["v1", "v1beta1"].map((version) => `admissionregistration.k8s.io/${version}`);

const inBothScopes = (name: string, detail: string, spec: Fields): [string, Kind][] => [
  [name, { detail: `${detail}, in CEL`, apiVersions: celVersions, spec }],
  [`Namespaced${name}`, { detail: `${detail} in one namespace, in CEL`, apiVersions: celVersions, spec }],
];
const withBinding = (name: string, detail: string, spec: Fields, binding: Fields): [string, Kind][] => [
  [name, { detail, apiVersions: kubernetes, spec }],
  [`${name}Binding`, { detail: `puts a ${name} to work`, apiVersions: kubernetes, spec: binding }],
];

export const kinds = new Map<string, Kind>([
  ["ClusterPolicy", { detail: "rules for the whole cluster", apiVersions: v1, spec: policy }],
  ["Policy", { detail: "rules for one namespace", apiVersions: v1, spec: policy }],
  ["PolicyException", { detail: "waives rules for some resources", apiVersions: [...v2, ...celVersions], spec: { ...exception, ...cel.exception } }],
  ["ClusterCleanupPolicy", { detail: "deletes on a schedule, anywhere", apiVersions: v2, spec: cleanup }],
  ["CleanupPolicy", { detail: "deletes on a schedule, in one namespace", apiVersions: v2, spec: cleanup }],
  ...inBothScopes("ValidatingPolicy", "checks resources", cel.validating),
  ...inBothScopes("ImageValidatingPolicy", "checks images", imageValidating),
  ...inBothScopes("MutatingPolicy", "changes resources", cel.mutating),
  ...inBothScopes("GeneratingPolicy", "creates resources", cel.generating),
  ...inBothScopes("DeletingPolicy", "deletes on a schedule", cel.deleting),
  ...withBinding("ValidatingAdmissionPolicy", "Kubernetes' own checks", cel.nativeValidating, cel.validatingBinding),
  ...withBinding("MutatingAdmissionPolicy", "Kubernetes' own mutations", cel.nativeMutating, cel.binding),
]);
