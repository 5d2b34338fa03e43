# Pod Security Standards, baseline: Seccomp.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: baseline-seccomp
spec:
  validationFailureAction: Enforce
  rules:
    - name: not-unconfined
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: A seccomp profile must not be Unconfined.
        pattern:
          spec:
            =(securityContext): &context
              =(seccompProfile):
                type: "!Unconfined"
            containers: &containers
              - =(securityContext): *context
            =(initContainers): *containers
            =(ephemeralContainers): *containers
