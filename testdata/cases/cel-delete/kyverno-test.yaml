apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: cel-delete
policies: [policies.yaml]
resources: [resources.yaml]
results:
- policy: finished
  isDeletingPolicy: true
  kind: Pod
  resources: [docked]
  result: pass
- policy: finished
  isDeletingPolicy: true
  kind: Pod
  resources: [at-sea]
  result: fail
