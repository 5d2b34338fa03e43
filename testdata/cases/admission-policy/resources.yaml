apiVersion: v1
kind: Service
metadata: {name: buoy, namespace: port}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: quay, namespace: port}
spec: {ports: [{name: web, port: 80}, {name: admin, port: 81}]}
