import type { Decision } from "../../src/protocol";

export const policy = (message = "Pin the image.") => `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: images
spec:
  rules:
  - name: pinned
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      failureAction: Enforce
      message: ${JSON.stringify(message)}
      pattern:
        spec:
          containers:
          - image: "!*:latest"
`;

export const pod = (image: string, name = "web") => `apiVersion: v1
kind: Pod
metadata:
  name: ${JSON.stringify(name)}
spec:
  containers:
  - name: main
    image: ${image}
`;

export function decisionLine(name: string, outcome: Decision["outcome"] = "denied"): string {
  const object = { apiVersion: "v1", kind: "Pod", metadata: { name, namespace: "shop" }, spec: { containers: [{ name: "main", image: "web:latest" }] } };
  const request = {
    uid: "1", operation: "CREATE", name, namespace: "shop", object, userInfo: { username: "deployer" },
    kind: { group: "", version: "v1", kind: "Pod" }, resource: { group: "", version: "v1", resource: "pods" },
  };
  const decision: Decision = {
    version: 1, time: "2026-01-02T03:04:05Z", phase: "validate", outcome, microseconds: 21, operation: "CREATE", kind: "Pod", namespace: "shop", name, user: "deployer",
    rules: outcome === "denied" ? [{ policy: "images", rule: "pinned", status: "fail", message: "Pin the image." }] : [],
    review: { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request },
  };
  return `${JSON.stringify(decision)}\n`;
}
