apiVersion: v1
kind: ConfigMap
metadata:
  name: prices
  annotations: {}
  labels:
    owner: shop
data:
  tea: "3"
