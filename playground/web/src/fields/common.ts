// The fields that several kinds share.
import { choice, type Fields, flag, group, leaf } from "./schema";

export const metadata = group("its name and labels", {
  name: leaf("its name"),
  namespace: leaf("where a namespaced kind applies"),
  labels: leaf("labels of your choice"),
  annotations: leaf("a title, category, severity and other notes"),
  generateName: leaf("a prefix for a generated name"),
  finalizers: leaf("what must finish before deletion"),
  ownerReferences: leaf("the objects that own it"),
});

export const selector = (detail: string) =>
  group(detail, {
    matchLabels: leaf("labels that must all be present"),
    matchExpressions: group("tests that must all hold", {
      key: leaf("the label"),
      operator: choice("the test", {
        In: "has one of the values",
        NotIn: "has none of the values",
        Exists: "is present",
        DoesNotExist: "is absent",
      }),
      values: leaf("for In and NotIn"),
    }),
  });

export const operations = choice("what the request does", {
  CREATE: "a new object",
  UPDATE: "a change to an object",
  DELETE: "a removal",
  CONNECT: "exec, attach and the like",
});

const filter: Fields = {
  resources: group("by the resource", {
    kinds: leaf("such as Pod, apps/v1/Deployment or Pod/exec"),
    names: leaf("names, with * and ?"),
    name: leaf("one name; prefer names"),
    namespaces: leaf("namespaces, with * and ?"),
    operations,
    annotations: leaf("annotations that it must have"),
    selector: selector("by its labels"),
    namespaceSelector: selector("by its namespace's labels"),
  }),
  subjects: group("by who asks", {
    kind: choice("the sort of subject", { User: "a user name", Group: "a group of users", ServiceAccount: "a workload's account" }),
    name: leaf("the subject's name"),
    namespace: leaf("a service account's namespace"),
    apiGroup: leaf("as in a RoleBinding"),
  }),
  roles: leaf("by the user's roles, as namespace:name"),
  clusterRoles: leaf("by the user's cluster roles"),
};
const filters: Fields = { any: group("one filter must fit", filter), all: group("every filter must fit", filter), ...filter };
export const match = group("what it applies to", filters);
export const exclude = group("what it leaves out", filters);

const condition: Fields = {
  key: leaf("the left side, often a {{ variable }}"),
  operator: choice("the comparison", {
    Equals: "the same, with wildcards",
    NotEquals: "different",
    AnyIn: "some key is among the values",
    AllIn: "every key is among the values",
    AnyNotIn: "some key is not among the values",
    AllNotIn: "no key is among the values",
    GreaterThan: "key > value",
    GreaterThanOrEquals: "key ≥ value",
    LessThan: "key < value",
    LessThanOrEquals: "key ≤ value",
    DurationGreaterThan: "longer than",
    DurationGreaterThanOrEquals: "at least as long as",
    DurationLessThan: "shorter than",
    DurationLessThanOrEquals: "at most as long as",
    In: "deprecated: use AllIn or AnyIn",
    NotIn: "deprecated: use AllNotIn or AnyNotIn",
  }),
  value: leaf("the right side"),
  message: leaf("added to the rule's message"),
};
export const conditions = (detail: string) =>
  group(detail, { any: group("one must hold", condition), all: group("each must hold", condition), ...condition });

export const registryCredentials = group("ways into a registry", {
  secrets: leaf("the names of pull Secrets"),
  providers: choice("credential helpers", { default: "Docker's own", amazon: "ECR", azure: "ACR", github: "GitHub's registry", google: "Google's registries" }),
  allowInsecureRegistry: flag("accept a registry without TLS"),
});

const pair: Fields = { key: leaf("its name"), value: leaf("its value") };
const jmesPath = leaf("an expression that reshapes the value");
const fallback = leaf("the value if there is no other");
export const context = group("variables and look-ups", {
  name: leaf("the variable's name"),
  variable: group("a computed value", { value: leaf("a literal or a template"), jmesPath, default: fallback }),
  configMap: group("reads a ConfigMap", { name: leaf("its name"), namespace: leaf("its namespace") }),
  apiCall: group("calls the API server or a service", {
    urlPath: leaf("a path on the API server"),
    method: choice("the HTTP method", { GET: "reads; the default", POST: "sends data" }),
    data: group("the body of a POST", pair),
    service: group("another server", {
      url: leaf("its address"),
      headers: group("HTTP headers", pair),
      caBundle: leaf("the certificates to trust, as PEM"),
    }),
    jmesPath,
    default: leaf("the value if the call fails"),
  }),
  imageRegistry: group("reads an image's manifest and configuration", { reference: leaf("the image"), jmesPath, imageRegistryCredentials: registryCredentials }),
  globalReference: group("reads a GlobalContextEntry", { name: leaf("the entry's name"), jmesPath }),
});

export const podSecurityExclusions = group("controls to waive", {
  controlName: choice("the control", {
    AppArmor: "baseline: AppArmor profiles",
    Capabilities: "baseline: Linux capabilities",
    "Host Namespaces": "baseline: the node's network, PIDs and IPC",
    "Host Ports": "baseline: ports on the node",
    "HostPath Volumes": "baseline: the node's files",
    HostProcess: "baseline: Windows host processes",
    "Privileged Containers": "baseline: privileged mode",
    "/proc Mount Type": "baseline: an unmasked /proc",
    Seccomp: "baseline: system call filters",
    SELinux: "baseline: SELinux options",
    Sysctls: "baseline: kernel settings",
    "Privilege Escalation": "restricted: gaining privileges",
    "Running as Non-root": "restricted: runAsNonRoot",
    "Running as Non-root user": "restricted: runAsUser",
    "Volume Types": "restricted: the sorts of volume",
  }),
  images: leaf("only for containers with these images"),
  restrictedField: leaf("only for this field"),
  values: leaf("only for these values of the field"),
});

export const background = flag("also use it in scans of existing resources");
export const failurePolicy = choice("what an error does", { Fail: "denies the request", Ignore: "lets it through" });
export const deletionPropagationPolicy = choice("what becomes of dependants", {
  Foreground: "they go first",
  Background: "they go afterwards",
  Orphan: "they stay",
});
