apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: pinned
spec:
  rules:
  - name: no-latest
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Audit
      message: Pin the image.
      pattern:
        spec:
          containers:
          - image: "!*:latest"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: owned
spec:
  rules:
  - name: add-owner
    match:
      any:
      - resources:
          kinds: [ConfigMap]
    mutate:
      patchStrategicMerge:
        metadata:
          labels:
            +(owner): shop
