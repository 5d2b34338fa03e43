apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: cel-validate
policies: [policies.yaml]
resources: [resources.yaml]
context: context.yaml
exceptions: [exceptions.yaml]
results:
- policy: pinned
  isValidatingPolicy: true
  kind: Pod
  resources: [sound]
  result: pass
- policy: pinned
  isValidatingPolicy: true
  kind: Pod
  resources: [heritage, trial]
  result: skip
- policy: pinned
  isValidatingPolicy: true
  kind: Deployment
  resources: [fleet]
  result: fail
- policy: within-quota
  isValidatingPolicy: true
  kind: Pod
  resources: [sound]
  result: pass
- policy: within-quota
  isValidatingPolicy: true
  kind: Pod
  resources: [heritage]
  result: fail
- policy: within-quota
  isValidatingPolicy: true
  kind: Deployment
  resources: [fleet]
  result: pass
- policy: fixed-shape
  isValidatingPolicy: true
  kind: Pod
  resources: [sound]
  result: pass
- policy: fixed-shape
  isValidatingPolicy: true
  kind: Pod
  resources: [heritage]
  result: fail
- policy: fixed-shape
  isValidatingPolicy: true
  kind: Pod
  resources: [trial]
  result: error
