apiVersion: apps/v1
kind: Deployment
metadata: {name: tug, namespace: port, labels: {crew: own}}
spec:
  template:
    metadata: {labels: {app: tug}}
    spec: {hostNetwork: true, containers: [{name: app, image: 'app:1'}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: radar-north, namespace: port}
spec:
  template:
    metadata: {labels: {crew: night}}
    spec: {hostNetwork: true, containers: [{name: app, image: 'app:1'}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: dredge, namespace: port}
spec:
  schedule: '0 3 * * *'
  jobTemplate:
    spec:
      template:
        metadata: {labels: {crew: night}}
        spec: {containers: [{name: app, image: 'app:1'}]}
