# Allowed as it is.
apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
  labels:
    app: web
    team: storefront
spec:
  containers:
    - name: web
      image: registry.example.com/shop/web:1.0.0
