apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: images
policies: [policies.yaml]
resources: [resources.yaml]
results:
- policy: registries
  rule: hosts
  kind: Pod
  resources: [inside]
  result: pass
- policy: registries
  rule: hosts
  kind: Pod
  resources: [init-outside]
  result: fail
- policy: registries
  rule: tags
  kind: Pod
  resources: [inside]
  result: pass
- policy: registries
  rule: tags
  kind: Pod
  resources: [untagged]
  result: fail
