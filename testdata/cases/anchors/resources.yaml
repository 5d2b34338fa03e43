apiVersion: v1
kind: Pod
metadata: {name: tidy, namespace: port}
spec:
  hostname: db-1
  subdomain: data
  serviceAccountName: reader
  terminationGracePeriodSeconds: 60
  volumes: [{name: scratch, emptyDir: {}}]
  containers:
  - {name: app, image: 'vault.example/app:edge', imagePullPolicy: Always, resources: {limits: {memory: 1024Mi}}}
  - {name: log-shipper, image: 'shipper:2'}
---
apiVersion: v1
kind: Pod
metadata: {name: sloppy, namespace: port}
spec:
  hostname: db-2
  volumes: [{name: scratch, emptyDir: {}}, {name: node, hostPath: {path: /}}]
  containers:
  - {name: app, image: 'vault.example/app:edge', imagePullPolicy: Never, resources: {limits: {memory: 1025Mi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: plain, namespace: port}
spec:
  terminationGracePeriodSeconds: 0
  containers: [{name: app, image: 'app:1'}]
