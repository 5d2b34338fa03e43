# Try it: change the - in the first path to 0, to put the port
# first. In a path, ~1 stands for a slash.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: metrics-port
  annotations:
    stile-policy.io/lint-ignore: not-idempotent
spec:
  rules:
  - name: add-port
    match:
      any:
      - resources:
          kinds: [Service]
          operations: [CREATE]
    mutate:
      patchesJson6902: |-
        - op: add
          path: /spec/ports/-
          value: {name: metrics, port: 9100}
        - op: remove
          path: /metadata/labels/example.com~1draft
