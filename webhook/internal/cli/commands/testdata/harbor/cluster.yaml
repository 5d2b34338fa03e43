apiVersion: cli.kyverno.io/v1alpha1
kind: ClusterResource
spec:
  crds: [crd.yaml]
  resources:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: berths, namespace: port}, data: {free: "3"}}
  - {apiVersion: port.example/v1, kind: Crane, metadata: {name: east, labels: {state: idle}}}
  - {apiVersion: port.example/v1, kind: Crane, metadata: {name: west, labels: {state: busy}}}
