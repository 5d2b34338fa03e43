apiVersion: v1
kind: Pod
metadata: {name: bare, namespace: port}
spec:
  containers: [{name: app, image: 'app:edge'}, {name: log, image: 'log:1'}]
---
apiVersion: v1
kind: Pod
metadata: {name: ready, namespace: port, labels: {crew: night}}
spec:
  containers: [{name: app, image: 'app:1'}]
