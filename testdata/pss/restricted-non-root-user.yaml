# Pod Security Standards, restricted: Running as Non-root User.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: restricted-non-root-user
spec:
  validationFailureAction: Enforce
  rules:
    - name: not-user-zero
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: runAsUser must not be 0.
        pattern:
          spec:
            =(securityContext): &context
              =(runAsUser): ">0"
            containers: &containers
              - =(securityContext): *context
            =(initContainers): *containers
            =(ephemeralContainers): *containers
