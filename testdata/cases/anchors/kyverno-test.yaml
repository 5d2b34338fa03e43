apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: anchors
policies: [policies.yaml]
resources: [resources.yaml]
results:
- policy: anchors
  rule: conditional
  kind: Pod
  resources: [tidy]
  result: pass
- policy: anchors
  rule: conditional
  kind: Pod
  resources: [sloppy]
  result: fail
- policy: anchors
  rule: conditional
  kind: Pod
  resources: [plain]
  result: skip
- policy: anchors
  rule: global
  kind: Pod
  resources: [tidy]
  result: pass
- policy: anchors
  rule: global
  kind: Pod
  resources: [sloppy]
  result: fail
- policy: anchors
  rule: global
  kind: Pod
  resources: [plain]
  result: skip
- policy: anchors
  rule: equality-and-negation
  kind: Pod
  resources: [tidy, plain]
  result: pass
- policy: anchors
  rule: equality-and-negation
  kind: Pod
  resources: [sloppy]
  result: fail
- policy: anchors
  rule: existence
  kind: Pod
  resources: [tidy]
  result: pass
- policy: anchors
  rule: existence
  kind: Pod
  resources: [sloppy, plain]
  result: fail
- policy: anchors
  rule: amounts
  kind: Pod
  resources: [tidy, plain]
  result: pass
- policy: anchors
  rule: amounts
  kind: Pod
  resources: [sloppy]
  result: fail
- policy: anchors
  rule: any-pattern
  kind: Pod
  resources: [tidy]
  result: pass
# One pattern fails and the other is skipped: the failure wins.
- policy: anchors
  rule: any-pattern
  kind: Pod
  resources: [sloppy]
  result: fail
- policy: anchors
  rule: any-pattern
  kind: Pod
  resources: [plain]
  result: skip
