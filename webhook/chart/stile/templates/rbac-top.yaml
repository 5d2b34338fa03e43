# Bind this to whoever may run `stile top`. The Secret holds only a pass to the counts, which soon
# expires, and through the proxy Stile answers nothing else but its probes.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "stile.metadata" (list . "-top") }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ .Release.Name }}-top]
    verbs: [get]
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["https:{{ .Release.Name }}:443"]
    verbs: [create]
