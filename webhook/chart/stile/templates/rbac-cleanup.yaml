# Cleanup runs under a name of its own, which may delete nothing until it is granted that. The
# right to generate a kind therefore does not let a label or a schedule delete it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "stile.clusterMetadata" (list . ":cleanup") }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.stile-policy.io/aggregate-to-stile-cleanup: "true"}
    - matchLabels: {rbac.kyverno.io/aggregate-to-cleanup-controller: "true"}
    {{- with .Values.rbac.kyvernoRelease }}
    - matchLabels:
        app.kubernetes.io/component: cleanup-controller
        app.kubernetes.io/instance: {{ quote . }}
        app.kubernetes.io/part-of: {{ quote . }}
    {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "stile.clusterMetadata" (list . ":cleanup") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ .Release.Name }}:cleanup"}
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name }}-cleanup-controller
    namespace: {{ quote .Release.Namespace }}
