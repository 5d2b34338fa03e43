apiVersion: v1
kind: Pod
metadata: {name: inside, namespace: port}
spec:
  containers: [{name: app, image: 'vault.example:5000/team/app:1'}]
---
apiVersion: v1
kind: Pod
metadata: {name: init-outside, namespace: port}
spec:
  initContainers: [{name: setup, image: team/setup}]
  containers: [{name: app, image: 'vault.example:5000/team/app:1'}]
---
apiVersion: v1
kind: Pod
metadata: {name: untagged, namespace: port}
spec:
  containers: [{name: app, image: 'vault.example:5000/team/app'}]
