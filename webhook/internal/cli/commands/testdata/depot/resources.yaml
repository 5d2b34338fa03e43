apiVersion: v1
kind: Pod
metadata:
  name: stray
spec:
  containers:
  - name: app
    image: depot.example/app:1
  - name: sidecar
    image: elsewhere.example:5000/<proxy>:2
---
apiVersion: v1
kind: Pod
metadata:
  name: trial
  labels: {tier: lab}
spec:
  containers:
  - {name: app, image: app}
---
apiVersion: v1
kind: Namespace
metadata:
  name: bakery
