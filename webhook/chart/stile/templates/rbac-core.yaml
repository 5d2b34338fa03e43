{{- $name := .Release.Name -}}
{{- $kinds := list "validating" "mutating" "generating" "deleting" "imagevalidating" -}}
# This role owns the webhook configurations. Deleting it removes them, and with
# them the right to make them again, so a Pod that still runs cannot.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "stile.clusterMetadata" (list . ":webhooks") }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ $name }}-resource-mutating-webhook-cfg]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [{{ $name }}-resource-validating-webhook-cfg, {{ $name }}-policy-validating-webhook-cfg]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: ["{{ $name }}:webhooks"]
    verbs: [get]
---
{{ include "stile.clusterBinding" (list . ":webhooks" (print $name ":webhooks")) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "stile.clusterMetadata" (list . ":core") }}
rules:
  - apiGroups: [kyverno.io]
    resources: [clusterpolicies, policies, clustercleanuppolicies, cleanuppolicies, policyexceptions, globalcontextentries]
    verbs: [get, list, watch]
  - apiGroups: [kyverno.io]
    resources: [clusterpolicies/status, policies/status, clustercleanuppolicies/status, cleanuppolicies/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [namespaces, configmaps]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, clusterrolebindings]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch]
  - apiGroups: [policies.kyverno.io]
    resources:
      - policyexceptions
      {{- range $kinds }}
      - {{ . }}policies
      - namespaced{{ . }}policies
      {{- end }}
    verbs: [get, list, watch]
  - apiGroups: [policies.kyverno.io]
    resources:
      {{- range $kinds }}
      - {{ . }}policies/status
      - namespaced{{ . }}policies/status
      {{- end }}
    verbs: [patch]
  # These show whose address a caller has, and where the other replicas are.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # A change of these is when Stile reads its own permissions again.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [list, watch]
  - apiGroups: [wgpolicyk8s.io]
    resources: [policyreports, clusterpolicyreports]
    verbs: [get, list, create, update, delete]
  - apiGroups: [openreports.io]
    resources: [reports, clusterreports]
    verbs: [get, list, create, update, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create, patch]
  {{- range .Values.rbac.generateRules }}
  - {{ toJson . }}
  {{- end }}
  # A policy can ask what a user may do. Creating a review stores nothing.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- range .Values.rbac.extraRules }}
  - {{ toJson . }}
  {{- end }}
---
{{ include "stile.clusterBinding" (list . ":core" (print $name ":core")) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "stile.metadata" (list . "") }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}-leader, {{ $name }}-background]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [{{ $name }}-cleanup-controller, {{ $name }}-image-verifier]
    verbs: [impersonate]
  # The journal and the ledger of background work are in Secrets whose names cannot be listed here.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, delete]
  # The replicas reach each other through the API server where a NetworkPolicy admits nobody else.
  - apiGroups: [""]
    resources: [pods/proxy]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "stile.metadata" (list . "") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $name }}}
{{ include "stile.subjects" . }}
