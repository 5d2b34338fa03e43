# Pod Security Standards, baseline: HostPath Volumes.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: baseline-host-path
spec:
  validationFailureAction: Enforce
  rules:
    - name: no-host-path
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: A volume must not be a path on the node.
        pattern:
          spec:
            =(volumes):
              - X(hostPath): "null"
