// The fields of policies in CEL.
import { deletionPropagationPolicy, failurePolicy, operations, selector } from "./common";
import { choice, type Fields, flag, group, leaf } from "./schema";

const expression = leaf("an expression in CEL");
const toggle = (detail: string) => group(detail, { enabled: flag(detail) });
export const celConditions = (detail: string) => group(detail, { name: leaf("its name"), expression });

const resourceRule: Fields = {
  apiGroups: leaf('such as apps, or "" for the core group'),
  apiVersions: leaf("such as v1"),
  resources: leaf("in the plural, such as pods or pods/exec"),
  resourceNames: leaf("only objects of these names"),
  operations,
  scope: choice("which resources", { Namespaced: "those in namespaces", Cluster: "those outside them" }),
};
const constraints: Fields = {
  resourceRules: group("one must fit", resourceRule),
  excludeResourceRules: group("none may fit", resourceRule),
  namespaceSelector: selector("by its namespace's labels"),
  objectSelector: selector("by its labels"),
  matchPolicy: choice("other versions of a resource", { Equivalent: "match too; the default", Exact: "do not match" }),
};
const matchConstraints = group("what it applies to", constraints);
const variables = celConditions("values, computed on first use");
const matchConditions = celConditions("skip unless these hold");
const base: Fields = { matchConstraints, matchConditions, variables };

const auditAnnotations = group("values for reports", { key: leaf("its name"), valueExpression: expression });
const validations = group("each must hold", {
  expression,
  message: leaf("what a failure says"),
  messageExpression: leaf("computes what a failure says"),
  reason: choice("the sort of failure", {
    Invalid: "the default",
    Forbidden: "not permitted",
    Unauthorized: "not signed in",
    RequestEntityTooLarge: "too large",
  }),
});
const validationActions = choice("what a failure does", { Deny: "denies the request", Audit: "only reports", Warn: "tells the client" });
const mutation: Fields = {
  mutations: group("the changes, in order", {
    patchType: choice("the form of the change", { ApplyConfiguration: "an object to merge in", JSONPatch: "a list of operations" }),
    applyConfiguration: group("gives an Object{...}", { expression }),
    jsonPatch: group("gives a list of JSONPatch{...}", { expression }),
  }),
  reinvocationPolicy: choice("after others' mutations", { Never: "it does not run again", IfNeeded: "it runs again" }),
};

const paramKind = group("the kind of its parameters", { apiVersion: leaf("their group and version"), kind: leaf("their kind") });
const paramRef = group("which parameters", {
  name: leaf("by name"),
  namespace: leaf("in this namespace, or else the request's"),
  selector: selector("by their labels"),
  parameterNotFoundAction: choice("if there are none", { Deny: "it is an error", Allow: "the request passes" }),
});

export const celRule = group("check in CEL", { expressions: validations, variables, auditAnnotations, paramKind, paramRef });

const mode = choice("what it judges", { Kubernetes: "requests", JSON: "any JSON" });
const admission = toggle("apply it to requests");
const evaluation: Fields = { admission, background: toggle("use it in scans"), mode };
const skipBackgroundRequests = flag("ignore the background controller's requests");
const useServerSideApply = flag("write by server-side apply");
const webhook: Fields = {
  auditAnnotations,
  webhookConfiguration: group("how the API server calls it", { timeoutSeconds: leaf("how long it waits") }),
};
const autogen = group("derived policies", {
  podControllers: group("apply a policy for Pods to their controllers", { controllers: leaf("such as deployments") }),
  validatingAdmissionPolicy: toggle("has no effect"),
  mutatingAdmissionPolicy: toggle("has no effect"),
});

export const nativeValidating: Fields = { ...base, validations, auditAnnotations, failurePolicy, paramKind };
export const nativeMutating: Fields = { ...base, ...mutation, failurePolicy, paramKind };
export const binding: Fields = { policyName: leaf("the policy's name"), paramRef, matchResources: group("narrows what it applies to", constraints) };
export const validatingBinding: Fields = { ...binding, validationActions };

export const validating: Fields = {
  ...base,
  validations,
  validationActions,
  failurePolicy,
  autogen,
  evaluation: group("when it runs", evaluation),
  ...webhook,
};

export const mutating: Fields = {
  ...base,
  ...mutation,
  failurePolicy,
  autogen,
  targetMatchConstraints: group("existing objects to change instead", { ...constraints, expression }),
  targetMatchConditions: celConditions("skip a target unless these hold"),
  evaluation: group("when it runs", { ...evaluation, mutateExisting: toggle("change stored objects too"), skipBackgroundRequests, useServerSideApply }),
  ...webhook,
};

export const generating: Fields = {
  ...base,
  generate: group("what to create", {
    expression: leaf("calls generator.Apply"),
    template: group("manifests as text", {
      value: leaf("the YAML"),
      interpolate: choice("expressions in it", { none: "stay text", cel: "are evaluated" }),
    }),
  }),
  useServerSideApply,
  evaluation: group("when it runs", {
    admission,
    generateExisting: toggle("also for resources that exist already"),
    synchronize: toggle("keep them in step with their source"),
    orphanDownstreamOnPolicyDelete: toggle("keep them when the policy goes"),
    skipBackgroundRequests,
  }),
  ...webhook,
};

export const deleting: Fields = {
  schedule: leaf("when it runs, in cron format"),
  matchConstraints,
  variables,
  conditions: celConditions("delete only if these hold"),
  deletionPropagationPolicy,
};

export const exception: Fields = {
  policyRefs: group("the policies in CEL to waive", { name: leaf("its name"), kind: leaf("its kind") }),
  matchConditions: celConditions("waive only if these hold, in CEL"),
  images: leaf("the policy reads them as exceptions.allowedImages"),
  allowedValues: leaf("the policy reads them as exceptions.allowedValues"),
  reportResult: choice("what a waived result is", { skip: "skipped; the default", pass: "passed" }),
  expiresAt: leaf("when it ends"),
  properties: leaf("extra values for reports"),
  evaluationMode: mode,
};
