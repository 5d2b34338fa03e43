# The tests of Kyverno's own suite take for granted what its pipeline grants beyond the defaults.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: suite:background
  labels: {rbac.kyverno.io/aggregate-to-background-controller: "true"}
rules:
  - apiGroups: ["", rbac.authorization.k8s.io]
    resources: [secrets, namespaces, nodes, nodes/status, pods, clusterroles, clusterrolebindings]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: suite:cleanup
  labels: {rbac.kyverno.io/aggregate-to-cleanup-controller: "true"}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
