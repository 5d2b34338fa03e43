apiVersion: v1
kind: Pod
metadata:
  name: router
  namespace: bakery
spec:
  containers:
  - name: router
    image: registry.example.com/router:1.4
    securityContext:
      capabilities:
        add: [NET_ADMIN]
---
apiVersion: v1
kind: Pod
metadata:
  name: debug
  namespace: bakery
spec:
  containers:
  - name: debug
    image: registry.example.com/debug:1.4
    securityContext:
      privileged: true
