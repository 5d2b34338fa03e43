{{- $namespaces := .Values.imageVerification.secretNamespaces -}}
{{- if not (has "*" $namespaces) }}{{ $namespaces = uniq (append $namespaces .Release.Namespace) }}{{ else }}{{ $namespaces = list "*" }}{{ end -}}
# Pull secrets and keys are read under a name of their own, each by its name. A policy's API calls
# and generate rules run as Stile, and so gain nothing by this.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "stile.clusterMetadata" (list . ":image-secrets") }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
{{- range $namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if eq . "*" }}Cluster{{ end }}RoleBinding
{{ include "stile.clusterMetadata" (list $ ":image-secrets") }}
{{- if ne . "*" }}
  namespace: {{ quote . }}
{{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ $.Release.Name }}:image-secrets"}
subjects:
  - kind: ServiceAccount
    name: {{ $.Release.Name }}-image-verifier
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
