# Pod Security Standards, restricted: Running as Non-root.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: restricted-non-root
spec:
  validationFailureAction: Enforce
  rules:
    - name: run-as-non-root
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: The Pod, or else every container, must set runAsNonRoot to true.
        anyPattern:
          - spec:
              securityContext:
                runAsNonRoot: true
              containers: &inherit
                - =(securityContext):
                    =(runAsNonRoot): true
              =(initContainers): *inherit
              =(ephemeralContainers): *inherit
          - spec:
              =(securityContext):
                =(runAsNonRoot): true
              containers: &own
                - securityContext:
                    runAsNonRoot: true
              =(initContainers): *own
              =(ephemeralContainers): *own
