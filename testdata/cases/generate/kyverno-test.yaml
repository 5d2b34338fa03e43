apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: generate
policies: [policies.yaml]
resources: [resources.yaml]
results:
- policy: furnish
  rule: quota
  kind: Namespace
  resources: [marina]
  generatedResource: quota.yaml
  result: pass
- policy: furnish
  rule: charts
  kind: Namespace
  resources: [lagoon]
  cloneSourceResource: source.yaml
  generatedResource: clone.yaml
  result: pass
