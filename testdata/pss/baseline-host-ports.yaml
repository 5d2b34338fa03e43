# Pod Security Standards, baseline: Host Ports.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: baseline-host-ports
spec:
  validationFailureAction: Enforce
  rules:
    - name: no-host-ports
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: A container must not take a port on the node.
        pattern:
          spec:
            containers: &containers
              - =(ports):
                  - =(hostPort): 0
            =(initContainers): *containers
            =(ephemeralContainers): *containers
