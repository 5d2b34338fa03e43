{{- if (.Values.metrics.dashboard).enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "stile.metadata" (list . "-dashboard") }}
    {{- range $key, $value := .Values.metrics.dashboard.labels }}
    {{ quote $key }}: {{ quote $value }}
    {{- end }}
  {{- with .Values.metrics.dashboard.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
data:
  stile.json: |
    {{- .Files.Get "monitoring/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- if (.Values.metrics.prometheusRule).enabled }}
{{- /* The file is written for the default name and namespace. */}}
{{- $text := .Files.Get "monitoring/alerts.yaml" | replace `namespace="stile-system"` (print "namespace=" (quote .Release.Namespace)) }}
{{- $text = $text | replace `job="stile-` (print `job="` .Release.Name "-") | replace `job=~"stile-` (print `job=~"` .Release.Name "-") }}
{{- /* A shadow blocks no request, so it wakes nobody. */}}
{{- if .Values.shadow }}{{ $text = replace "severity: critical" "severity: warning" $text }}{{ end }}
{{- $without := or .Values.metrics.prometheusRule.without list }}
{{- range $without }}
{{- if not (contains (print "- alert: " . "\n") $text) }}{{ fail (print "metrics.prometheusRule.without: there is no alert " .) }}{{ end }}
{{- end }}
{{- if not .Values.background.separate }}{{ $without = append $without "StileBackgroundDown" }}{{ end }}
{{- if (.Values.metrics.dashboard).enabled }}
---
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "stile.metadata" (list . "") }}
    {{- range $key, $value := .Values.metrics.prometheusRule.labels }}
    {{ quote $key }}: {{ quote $value }}
    {{- end }}
spec:
  groups:
    - name: stile
      rules:
        {{- range splitList "- alert: " $text | rest }}
        {{- if not (has (splitList "\n" . | first) $without) }}
        {{- print "- alert: " . | trim | nindent 8 }}
        {{- end }}
        {{- end }}
{{- end }}
