apiVersion: v1
kind: Pod
metadata:
  name: probe-1
  namespace: bakery
spec:
  hostNetwork: true
  containers:
  - name: probe-1
    image: registry.example.com/probe-1:1.4
---
apiVersion: v1
kind: Pod
metadata:
  name: till
  namespace: bakery
spec:
  hostNetwork: true
  containers:
  - name: till
    image: registry.example.com/till:1.4
