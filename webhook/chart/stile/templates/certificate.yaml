{{- if .Values.certManager.enabled }}
{{- $name := .Release.Name }}
{{- if not .Values.certManager.issuerRef }}
# A CA that outlives the certificate, so that renewing that does not change what the API server trusts.
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "stile.metadata" (list . "-self-signed") }}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "stile.metadata" (list . "-ca") }}
spec:
  isCA: true
  commonName: {{ quote $name }}
  secretName: {{ $name }}-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "stile.metadata" (list . "-ca") }}
spec: {ca: {secretName: {{ $name }}-ca}}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "stile.metadata" (list . "") }}
spec:
  secretName: {{ $name }}-cert-manager
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  privateKey: {algorithm: ECDSA}
  issuerRef: {{ with .Values.certManager.issuerRef }}{{ toJson . }}{{ else }}{name: {{ $name }}-ca}{{ end }}
{{- end }}
