apiVersion: v1
kind: Pod
metadata:
  name: menu
  namespace: bakery
spec:
  containers:
  - name: menu
    image: registry.example.com/menu:1.4
  - name: cache
    image: registry.example.com/cache:1.4
    resources:
      limits:
        memory: 256Mi
---
apiVersion: v1
kind: Pod
metadata:
  name: orders
  namespace: bakery
spec:
  containers:
  - name: cache
    image: registry.example.com/cache:1.4
    resources:
      limits:
        memory: 4Gi
