# Denies a Pod, or a controller of Pods, that has a privileged container.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-privileged-containers
spec:
  rules:
    - name: not-privileged
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        failureAction: Enforce
        message: A container must not be privileged.
        pattern:
          spec:
            containers: &unprivileged
              - =(securityContext):
                  =(privileged): false
            =(initContainers): *unprivileged
            =(ephemeralContainers): *unprivileged
