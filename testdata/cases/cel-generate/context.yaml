apiVersion: cli.kyverno.io/v1alpha1
kind: Context
metadata: {name: office}
spec:
  resources:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: charts, namespace: office}, data: {depth: 9m}}
