# Pod Security Standards, baseline: Host Namespaces.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: baseline-host-namespaces
spec:
  validationFailureAction: Enforce
  rules:
    - name: no-host-namespaces
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: A Pod must not share the node's network, process or IPC namespace.
        pattern:
          spec:
            =(hostNetwork): false
            =(hostPID): false
            =(hostIPC): false
