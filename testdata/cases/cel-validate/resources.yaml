apiVersion: v1
kind: Pod
metadata: {name: sound, namespace: port, annotations: {cargo: '{"tons": 10}'}}
spec:
  nodeSelector: {deck: upper}
  containers:
  - name: app
    image: vault.example/app@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
    resources: {limits: {memory: 1024Mi}}
---
apiVersion: v1
kind: Pod
metadata: {name: heritage, namespace: port, annotations: {cargo: '{"tons": 11}'}}
spec:
  nodeSelector: {deck: upper}
  containers: [{name: app, image: 'app:1'}]
---
apiVersion: v1
kind: Pod
metadata: {name: trial, namespace: port, labels: {trial: 'yes'}}
spec:
  containers: [{name: app, image: 'app:1'}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: fleet, namespace: port}
spec:
  template:
    metadata: {labels: {app: fleet}}
    spec:
      containers: [{name: app, image: 'vault.example/app:1', resources: {limits: {memory: 1G}}}]
