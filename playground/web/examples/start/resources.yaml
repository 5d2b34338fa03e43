apiVersion: v1
kind: Pod
metadata:
  name: oven
  namespace: bakery
  labels:
    team: night-shift
spec:
  containers:
  - name: oven
    image: registry.example.com/oven:latest
---
apiVersion: v1
kind: Pod
metadata:
  name: till
  namespace: bakery
  labels:
    app: till
spec:
  containers:
  - name: till
    image: registry.example.com/till:1.4
