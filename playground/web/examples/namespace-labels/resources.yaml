apiVersion: v1
kind: Service
metadata:
  name: preview
  namespace: bakery
spec:
  type: NodePort
  ports:
  - port: 443
---
apiVersion: v1
kind: Service
metadata:
  name: menu
  namespace: bakery
spec:
  type: ClusterIP
  ports:
  - port: 443
