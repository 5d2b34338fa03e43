apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cranery.port.example}
spec: {group: port.example, scope: Cluster, names: {kind: Crane, plural: cranery}}
