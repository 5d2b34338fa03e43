apiVersion: v1
kind: Pod
metadata:
  name: oven
  namespace: bakery
spec:
  containers:
  - name: oven
    image: registry.example.com/oven:1.4
    resources:
      requests:
        memory: 2Gi
  - name: timer
    image: registry.example.com/timer:1.4
