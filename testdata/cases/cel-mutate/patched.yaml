apiVersion: v1
kind: Pod
metadata: {name: bare, namespace: port, labels: {sea.example/host: bare}}
spec:
  hostname: bare
  containers: [{name: log, image: 'log:1'}, {name: app, image: 'app:edge', imagePullPolicy: Always}]
