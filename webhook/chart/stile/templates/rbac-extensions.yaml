apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "stile.clusterMetadata" (list . ":aggregated") }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.stile-policy.io/aggregate-to-stile: "true"}
    {{- range $controller := list "admission" "background" "reports" "cleanup" }}
    - matchLabels: {rbac.kyverno.io/aggregate-to-{{ $controller }}-controller: "true"}
    {{- with $.Values.rbac.kyvernoRelease }}
    - matchLabels:
        app.kubernetes.io/component: {{ $controller }}-controller
        app.kubernetes.io/instance: {{ quote . }}
        app.kubernetes.io/part-of: {{ quote . }}
    {{- end }}
    {{- end }}
---
{{ include "stile.clusterBinding" (list . ":aggregated" (print .Release.Name ":aggregated")) }}
{{- if .Values.rbac.view }}
---
{{ include "stile.clusterBinding" (list . ":view" "view") }}
{{- end }}
