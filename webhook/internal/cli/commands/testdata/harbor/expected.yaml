apiVersion: v1
kind: Secret
metadata:
  name: key
  namespace: ferry
  labels: {app.kubernetes.io/managed-by: kyverno, generate.kyverno.io/policy-name: harbor}
stringData: {gate: north}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: log, namespace: port}
data: {last: ferry}
