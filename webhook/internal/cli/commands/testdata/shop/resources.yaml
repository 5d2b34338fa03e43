apiVersion: v1
kind: Pod
metadata:
  name: good
spec:
  containers:
  - name: app
    image: app:1.2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bad
  namespace: shop
spec:
  template:
    spec:
      containers:
      - name: app
        image: app:latest
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: prices
  labels:
data:
  tea: "3"
