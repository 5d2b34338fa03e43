apiVersion: v1
kind: Pod
metadata: {name: plain, namespace: shop, labels: {team: blue, app: web}, annotations: {owner: a, replicas: "3"}}
spec:
  containers:
  - {name: web, image: nginx, ports: [{containerPort: 80}], env: [{name: A, value: a}]}
---
apiVersion: v1
kind: Pod
metadata: {name: host, namespace: kube-system, labels: {team: red}}
spec:
  hostNetwork: true
  priority: 5
  tolerations: [{key: a, operator: Exists}]
  initContainers:
  - {name: init, image: "busybox:1.35"}
  containers:
  - {name: agent, image: "r.example/agent:1", args: [a, b], resources: {limits: {memory: 1Gi}}}
  - {name: logs, image: "r.example/logs:2", securityContext: {privileged: true}}
---
apiVersion: v1
kind: Pod
metadata: {name: bare, namespace: default}
spec:
  nodeSelector: {disk: ssd}
  containers:
  - {name: app, image: "r.example/app:latest"}
---
apiVersion: v1
kind: Pod
metadata: {name: green, namespace: shop, labels: {team: green}, annotations: {owner: b}}
spec:
  hostNetwork: false
  volumes: [{name: scratch, emptyDir: {}}]
  containers:
  - {name: web, image: "nginx:1", volumeMounts: [{name: scratch, mountPath: /tmp}]}
