# Pod Security Standards, baseline: /proc Mount Type.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: baseline-proc-mount
spec:
  validationFailureAction: Enforce
  rules:
    - name: default-proc-mount
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: A container must keep the default masks on /proc.
        pattern:
          spec:
            containers: &containers
              - =(securityContext):
                  =(procMount): Default
            =(initContainers): *containers
            =(ephemeralContainers): *containers
