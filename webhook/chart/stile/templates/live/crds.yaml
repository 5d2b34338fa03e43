{{- /* Without a cluster to ask, as in `helm template`, a CRD could replace Kyverno's, so there is none. */ -}}
{{- if and .Values.crds.install (lookup "v1" "Namespace" "" "kube-system") }}
{{- $pattern := ternary "definitions/**.yaml" "definitions/*.yaml" (eq (toString .Values.background.reportAPI) "openreports.io") }}
{{- range $path, $_ := .Files.Glob $pattern }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $live := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $notes := dig "metadata" "annotations" dict $live }}
{{- $isOurs := and (hasKey $notes "stile-policy.io/crd-version") (eq (get $notes "meta.helm.sh/release-name") $.Release.Name) (eq (get $notes "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- if or (not $live) $isOurs }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
