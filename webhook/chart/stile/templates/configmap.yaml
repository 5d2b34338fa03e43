apiVersion: v1
kind: ConfigMap
{{ include "stile.metadata" (list . "") }}
data:
  {{- range $key, $value := .Values.config }}
  {{ $key }}: {{ if kindIs "string" $value }}{{ toJson $value }}{{ else }}{{ toJson $value | toJson }}{{ end }}
  {{- end }}
