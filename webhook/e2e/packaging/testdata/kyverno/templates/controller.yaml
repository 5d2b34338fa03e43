# What `stile migrate check` finds Kyverno by. It has no Pod.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kyverno-admission-controller
  labels: {app.kubernetes.io/component: admission-controller, app.kubernetes.io/instance: kyverno}
spec:
  replicas: 0
  selector:
    matchLabels: {app: kyverno}
  template:
    metadata:
      labels: {app: kyverno}
    spec:
      containers:
        - name: kyverno
          image: kyverno:v1.19.0
          env: [{name: KYVERNO_NAMESPACE, value: kyverno}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kyverno
data:
  excludeGroups: system:nodes
  resourceFilters: "[*/*,kyverno,*] [*/*,kube-system,*] [Event,*,*]"
