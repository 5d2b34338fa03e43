apiVersion: v1
kind: ConfigMap
metadata:
  name: prices
  namespace: bakery
  labels:
    cost-centre: shop
data:
  rye: "4"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: stock
  namespace: bakery
  labels:
    cost-centre: shop
data:
  rye: "40"
