apiVersion: v1
kind: ConfigMap
metadata:
  name: prices
  namespace: bakery
  annotations:
    example.com/mail: till@example.com
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: recipes
  namespace: bakery
  annotations:
    example.com/chat: "#kitchen"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: rota
  namespace: bakery
  annotations:
    example.com/chat: ask around
