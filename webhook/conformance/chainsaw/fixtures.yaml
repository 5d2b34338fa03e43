# Some tests label the first Node. It has no kubelet and no address.
apiVersion: v1
kind: Node
metadata:
  name: kind-control-plane
  labels:
    kubernetes.io/hostname: kind-control-plane
    kubernetes.io/os: linux
---
# The tests were written for the administrator of a kubeadm cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubeadm:cluster-admins
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "kubeadm:cluster-admins"}]
---
# Stile reads its triggers from the cluster, and Kyverno from the request. Some tests have a Secret set a rule off.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: suite:triggers
  labels: {rbac.stile-policy.io/aggregate-to-stile: "true"}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
---
# Some tests tidy up by deleting every UpdateRequest, or check that there is none, or no EphemeralReport. Stile uses neither.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: updaterequests.kyverno.io
spec:
  group: kyverno.io
  scope: Namespaced
  names: {kind: UpdateRequest, plural: updaterequests, shortNames: [ur]}
  versions:
    - {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ephemeralreports.reports.kyverno.io
spec:
  group: reports.kyverno.io
  scope: Namespaced
  names: {kind: EphemeralReport, plural: ephemeralreports, shortNames: [ephr]}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
