apiVersion: v1
kind: Pod
metadata:
  name: oven
  namespace: bakery
spec:
  containers:
  - name: oven
    image: registry.example.com/oven:1.4
---
apiVersion: v1
kind: Pod
metadata:
  name: till
  namespace: bakery
spec:
  containers:
  - name: till
    image: registry.example.com/till:1.4
    resources:
      limits:
        memory: 64Mi
