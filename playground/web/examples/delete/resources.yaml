apiVersion: v1
kind: ConfigMap
metadata:
  name: ledger
  namespace: bakery
  labels:
    keep: forever
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: scratch
  namespace: bakery
