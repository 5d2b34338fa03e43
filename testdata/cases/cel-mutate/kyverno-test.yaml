apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: cel-mutate
policies: [policies.yaml]
resources: [resources.yaml]
results:
- policy: outfit
  isMutatingPolicy: true
  kind: Pod
  resources: [bare]
  patchedResources: patched.yaml
  result: pass
- policy: outfit
  isMutatingPolicy: true
  kind: Pod
  resources: [ready]
  result: skip
