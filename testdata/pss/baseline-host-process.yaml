# Pod Security Standards, baseline: HostProcess.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: baseline-host-process
spec:
  validationFailureAction: Enforce
  rules:
    - name: no-host-process
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: A Windows container must not run as a host process.
        pattern:
          spec:
            =(securityContext): &context
              =(windowsOptions):
                =(hostProcess): false
            containers: &containers
              - =(securityContext): *context
            =(initContainers): *containers
            =(ephemeralContainers): *containers
