# Try it: add till to the names in the exception.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: own-network
spec:
  rules:
  - name: no-host-network
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: A Pod cannot use the node's network.
      pattern:
        spec:
          =(hostNetwork): false
