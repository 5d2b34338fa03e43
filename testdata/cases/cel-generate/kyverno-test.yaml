apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: cel-generate
policies: [policies.yaml]
resources: [resources.yaml]
context: context.yaml
results:
- policy: logbook
  isGeneratingPolicy: true
  kind: Namespace
  resources: [marina]
  generatedResource: logbook.yaml
  result: pass
- policy: charts
  isGeneratingPolicy: true
  kind: Namespace
  resources: [marina]
  generatedResource: clone.yaml
  result: pass
