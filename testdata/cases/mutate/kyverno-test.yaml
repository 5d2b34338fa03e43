apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: mutate
policies: [policies.yaml]
resources: [resources.yaml]
results:
- policy: outfit
  rule: defaults
  kind: Pod
  resources: [bare]
  patchedResources: patched.yaml
  result: pass
- policy: outfit
  rule: tell-each-container
  kind: Pod
  resources: [bare]
  patchedResources: patched.yaml
  result: pass
- policy: outfit
  rule: defaults
  kind: Pod
  resources: [ready]
  result: skip
- policy: outfit
  rule: tell-each-container
  kind: Pod
  resources: [ready]
  result: skip
