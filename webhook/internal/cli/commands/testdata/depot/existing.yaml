apiVersion: v1
kind: Secret
metadata: {namespace: depot, name: pull}
data: {token: c2VzYW1l}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: depot, name: tenants}
data: {newest: dairy}
