apiVersion: v1
kind: Pod
metadata: {name: bare, namespace: port, labels: {draft: 'yes'}}
spec:
  containers: [{name: log, image: 'log:1'}, {name: app, image: 'app:edge'}]
---
apiVersion: v1
kind: Pod
metadata: {name: ready, namespace: port}
spec:
  hostname: own
  containers: [{name: app, image: 'app:edge'}]
