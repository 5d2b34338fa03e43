{{- /* `stile manifests` renders all but live/ without Helm, so use only include and the functions of slim-sprig. */ -}}

{{- define "stile.labels" -}}
app.kubernetes.io/name: stile
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end -}}

{{- /* The webhook's Service and its disruption budget must not select these Pods. */ -}}
{{- define "stile.backgroundLabels" -}}
app.kubernetes.io/name: stile-background
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end -}}

{{- define "stile.serviceAccount" -}}
{{ or .Values.serviceAccount.name .Release.Name | quote }}
{{- end -}}

{{- /* The metadata of a namespaced object, from (list $ SUFFIX). */ -}}
{{- define "stile.metadata" -}}
{{- $ := index . 0 -}}
metadata:
  name: "{{ $.Release.Name }}{{ index . 1 }}"
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "stile.labels" $ | nindent 4 }}
{{- end -}}

{{- /* The same for a cluster-scoped one. */ -}}
{{- define "stile.clusterMetadata" -}}
{{- $ := index . 0 -}}
metadata:
  name: "{{ $.Release.Name }}{{ index . 1 }}"
  labels:
    {{- include "stile.labels" $ | nindent 4 }}
{{- end -}}

{{- define "stile.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "stile.serviceAccount" . }}
    namespace: {{ quote .Release.Namespace }}
{{- end -}}

{{- /* A binding, from (list $ SUFFIX ROLE). */ -}}
{{- define "stile.clusterBinding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "stile.clusterMetadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ index . 2 | quote }}}
{{ include "stile.subjects" (index . 0) }}
{{- end -}}
