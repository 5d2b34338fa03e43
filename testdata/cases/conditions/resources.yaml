apiVersion: v1
kind: Service
metadata: {name: quay, namespace: port, annotations: {lease: 120m}}
spec:
  type: ClusterIP
  ports: [{name: web, port: 8080}, {name: admin, port: 8001}]
---
apiVersion: v1
kind: Service
metadata: {name: ferry, namespace: port, annotations: {lease: 7201s}}
spec:
  type: NodePort
  ports: [{name: web, port: 8000}, {name: admin, port: 9000}]
---
apiVersion: v1
kind: Service
metadata: {name: buoy, namespace: port}
spec:
  ports: [{name: web, port: 8999}]
