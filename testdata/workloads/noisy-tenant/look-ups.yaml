# Four look-ups with large answers. The limits cut nothing off: they make the
# paths differ, so that no two calls share an answer. The denial shows what was found.
apiVersion: kyverno.io/v1
kind: Policy
metadata:
  name: look-ups
  namespace: tenant-1
spec:
  background: false
  rules:
  - name: look-ups
    match:
      any:
      - resources:
          kinds: [ServiceAccount]
          names: [reader]
    context:
    - name: a
      apiCall:
        urlPath: /api/v1/namespaces/tenant-1/configmaps?labelSelector=role={{ request.object.metadata.labels.reads }}&limit=10000{{ request.object.metadata.labels.number }}
    - name: b
      apiCall:
        urlPath: /api/v1/namespaces/tenant-1/configmaps?labelSelector=role={{ request.object.metadata.labels.reads }}&limit=20000{{ request.object.metadata.labels.number }}
    - name: c
      apiCall:
        urlPath: /api/v1/namespaces/tenant-1/configmaps?labelSelector=role={{ request.object.metadata.labels.reads }}&limit=30000{{ request.object.metadata.labels.number }}
    - name: d
      apiCall:
        urlPath: /api/v1/namespaces/tenant-1/configmaps?labelSelector=role={{ request.object.metadata.labels.reads }}&limit=40000{{ request.object.metadata.labels.number }}
    validate:
      failureAction: Enforce
      message: found {{ length(a.items) }}, {{ length(b.items) }}, {{ length(c.items) }} and {{ length(d.items) }}
      deny:
        conditions:
          all:
          - key: "{{ sum([length(a.items), length(b.items), length(c.items), length(d.items)]) }}"
            operator: GreaterThanOrEquals
            value: 0
