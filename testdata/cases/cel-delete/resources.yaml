apiVersion: v1
kind: Pod
metadata: {name: docked, namespace: port}
spec: {containers: [{name: app, image: 'app:1'}]}
status: {phase: Succeeded}
---
apiVersion: v1
kind: Pod
metadata: {name: at-sea, namespace: port}
spec: {containers: [{name: app, image: 'app:1'}]}
status: {phase: Running}
