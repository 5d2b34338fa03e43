# Try it: change the namespace's label stage to test.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: production-services
spec:
  rules:
  - name: no-node-ports
    match:
      any:
      - resources:
          kinds: [Service]
          namespaceSelector:
            matchLabels:
              stage: production
    validate:
      failureAction: Enforce
      message: In production, a Service cannot be a NodePort.
      pattern:
        spec:
          =(type): "!NodePort"
