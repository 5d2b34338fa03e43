apiVersion: v1
kind: Pod
metadata:
  name: oven
  namespace: bakery
spec:
  containers:
  - name: oven
    image: registry.example.com/bakery/oven:1.4
---
apiVersion: v1
kind: Pod
metadata:
  name: mixer
  namespace: bakery
spec:
  containers:
  - name: mixer
    image: registry.example.com/bakery/mixer:2.0
