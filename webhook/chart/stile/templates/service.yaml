apiVersion: v1
kind: Service
{{ include "stile.metadata" (list . "") }}
spec:
  selector:
    {{- include "stile.labels" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
---
apiVersion: v1
kind: Service
{{ include "stile.metadata" (list . "-metrics") }}
    app.kubernetes.io/component: metrics
spec:
  selector:
    {{- include "stile.labels" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.metrics.port }}, targetPort: metrics}
{{- if .Values.background.separate }}
---
apiVersion: v1
kind: Service
{{ include "stile.metadata" (list . "-jobs") }}
    app.kubernetes.io/component: metrics
spec:
  selector:
    {{- include "stile.backgroundLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.metrics.port }}, targetPort: metrics}
{{- end }}
{{- if .Values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "stile.metadata" (list . "") }}
    {{- range $key, $value := .Values.metrics.serviceMonitor.labels }}
    {{ quote $key }}: {{ quote $value }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "stile.labels" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
{{- end }}
