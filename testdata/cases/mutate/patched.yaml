apiVersion: v1
kind: Pod
metadata: {name: bare, namespace: port, labels: {crew: day}}
spec:
  containers:
  - {name: app, image: 'app:edge', imagePullPolicy: Always, args: [--name=app]}
  - {name: log, image: 'log:1', args: [--name=log]}
