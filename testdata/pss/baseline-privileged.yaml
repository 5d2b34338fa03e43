# Pod Security Standards, baseline: Privileged Containers.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: baseline-privileged
spec:
  validationFailureAction: Enforce
  rules:
    - name: not-privileged
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: A container must not be privileged.
        pattern:
          spec:
            containers: &containers
              - =(securityContext):
                  =(privileged): false
            =(initContainers): *containers
            =(ephemeralContainers): *containers
