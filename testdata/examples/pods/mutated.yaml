# Mutated: it has no team label.
apiVersion: v1
kind: Pod
metadata:
  name: worker
  namespace: shop
  labels:
    app: worker
spec:
  containers:
    - name: worker
      image: registry.example.com/shop/worker:1.0.0
