apiVersion: v1
kind: Service
metadata:
  name: menu
  namespace: bakery
  labels:
    app: menu
    example.com/draft: "yes"
spec:
  ports:
  - name: web
    port: 443
