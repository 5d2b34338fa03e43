# Denied: its container is privileged.
apiVersion: v1
kind: Pod
metadata:
  name: debug
  namespace: shop
  labels:
    app: debug
    team: storefront
spec:
  containers:
    - name: debug
      image: registry.example.com/shop/debug:1.0.0
      securityContext:
        privileged: true
