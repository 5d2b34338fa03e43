apiVersion: v1
kind: Pod
metadata:
  name: menu
  namespace: bakery
spec:
  containers:
  - name: menu
    image: registry.example.com/menu:1.4
    ports:
    - containerPort: 8443
---
apiVersion: v1
kind: Pod
metadata:
  name: shop
  namespace: bakery
spec:
  containers:
  - name: shop
    image: registry.example.com/shop:1.4
    ports:
    - containerPort: 9090
    - containerPort: 80
