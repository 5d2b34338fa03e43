// The fields of a rule. Those that the engine refuses are left out.
import { celConditions, celRule } from "./cel";
import { conditions, context, exclude, match, podSecurityExclusions, selector } from "./common";
import { verifyImages } from "./images";
import { choice, type Fields, flag, group, leaf, nesting } from "./schema";

export const failureAction = choice("what a failure does", { Enforce: "denies the request", Audit: "only reports" });
export const failureActionOverrides = group("another action in some namespaces", {
  action: failureAction,
  namespaces: leaf("by name, with * and ?"),
  namespaceSelector: selector("by their labels"),
});
export const mutateExistingOnPolicyUpdate = flag("mutate the targets when the policy changes");
export const generateExisting = flag("also for resources that exist already");

const guard: Fields = { context, preconditions: conditions("skip unless these hold") };
const loop: Fields = { list: leaf("an expression that gives the elements"), ...guard };
const identity: Fields = {
  apiVersion: leaf("the object's group and version"),
  kind: leaf("the object's kind"),
  namespace: leaf("the object's namespace"),
  name: leaf("the object's name"),
  uid: leaf("the object's UID"),
};

const checks: Fields = {
  pattern: leaf("a shape that the resource must fit"),
  anyPattern: leaf("shapes, of which one must fit"),
  deny: group("fail by conditions", { conditions: conditions("fail if these hold") }),
};
const validate = group("check the resource", {
  failureAction,
  message: leaf("what a failure says"),
  ...checks,
  cel: celRule,
  foreach: nesting("foreach", "check each element of a list", {
    ...loop,
    ...checks,
    elementScope: flag("patterns start at the element"),
  }),
  podSecurity: group("apply a Pod Security Standard", {
    level: choice("how strict", { privileged: "allows everything", baseline: "stops known escalations", restricted: "demands hardening" }),
    version: choice("the standard's version, such as v1.30", { latest: "the newest" }),
    exclude: podSecurityExclusions,
  }),
  failureActionOverrides,
  allowExistingViolations: flag("let an update keep a violation"),
});

const patches: Fields = {
  patchStrategicMerge: group("a shape to merge in", {
    $patch: choice("how to merge this object", { merge: "combine; the default", replace: "overwrite it", delete: "remove it" }),
  }),
  patchesJson6902: leaf("JSON Patch operations, as text"),
};
const mutate = group("change the resource", {
  ...patches,
  foreach: nesting("foreach", "patch for each element of a list", {
    ...loop,
    ...patches,
    order: choice("the direction", { Ascending: "first to last", Descending: "last to first" }),
  }),
  targets: group("existing objects to patch instead", { ...identity, selector: selector("by their labels"), ...guard }),
  mutateExistingOnPolicyUpdate,
});

const blueprint: Fields = {
  ...identity,
  data: leaf("the new object's content"),
  clone: group("copy one object", { namespace: leaf("the source's namespace"), name: leaf("the source's name") }),
  cloneList: group("copy several objects", {
    namespace: leaf("the sources' namespace"),
    kinds: leaf("the sources' kinds"),
    selector: selector("by their labels"),
  }),
};
const generate = group("create other resources", {
  ...blueprint,
  foreach: group("create one for each element of a list", { ...loop, ...blueprint }),
  synchronize: flag("keep them in step with their source"),
  generateExisting,
  orphanDownstreamOnPolicyDelete: flag("keep them when the policy goes"),
});

export const rules = group("the rules, in order", {
  name: leaf("unique in the policy"),
  match,
  exclude,
  ...guard,
  celPreconditions: celConditions("skip unless these hold, in CEL"),
  validate,
  mutate,
  generate,
  verifyImages: group("check images' signatures and attestations", { ...verifyImages, failureAction }),
  imageExtractors: group("where other kinds keep their images, by kind", {
    "*": group("a kind", {
      path: leaf("where the images are; * is any item"),
      value: leaf("the field that holds the image"),
      name: leaf("the group's name under images"),
      key: leaf("the field that names each image"),
      jmesPath: leaf("an expression that tidies the image"),
    }),
  }),
  reportProperties: leaf("extra values for reports"),
  skipBackgroundRequests: flag("ignore the background controller's requests"),
});
