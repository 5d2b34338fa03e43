apiVersion: v1
kind: Pod
metadata:
  name: oven
  namespace: bakery
  labels:
    team: bread
spec:
  containers:
  - name: oven
    image: registry.example.com/oven:1.4
---
apiVersion: v1
kind: Pod
metadata:
  name: mixer
  namespace: bakery
  labels:
    team: pastry
spec:
  containers:
  - name: mixer
    image: registry.example.com/mixer:1.4
