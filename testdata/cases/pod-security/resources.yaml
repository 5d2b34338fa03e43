apiVersion: v1
kind: Pod
metadata: {name: hardened, namespace: port}
spec:
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
  - name: app
    image: 'app:1'
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Pod
metadata: {name: plain, namespace: port}
spec:
  containers: [{name: app, image: 'app:1'}]
---
apiVersion: v1
kind: Pod
metadata: {name: gateway, namespace: port}
spec:
  containers: [{name: app, image: 'gateway:1', ports: [{containerPort: 80, hostPort: 80}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: stowaway, namespace: port}
spec:
  containers: [{name: app, image: 'app:1', ports: [{containerPort: 80, hostPort: 80}]}]
