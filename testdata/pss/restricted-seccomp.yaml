# Pod Security Standards, restricted: Seccomp.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: restricted-seccomp
spec:
  validationFailureAction: Enforce
  rules:
    - name: profile-is-set
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: The Pod, or else every container, must set a RuntimeDefault or Localhost seccomp profile.
        anyPattern:
          - spec:
              securityContext:
                seccompProfile:
                  type: RuntimeDefault | Localhost
              containers: &inherit
                - =(securityContext):
                    =(seccompProfile):
                      type: RuntimeDefault | Localhost
              =(initContainers): *inherit
              =(ephemeralContainers): *inherit
          - spec:
              =(securityContext):
                =(seccompProfile):
                  type: RuntimeDefault | Localhost
              containers: &own
                - securityContext:
                    seccompProfile:
                      type: RuntimeDefault | Localhost
              =(initContainers): *own
              =(ephemeralContainers): *own
