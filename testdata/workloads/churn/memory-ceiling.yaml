# The churn Jobs pass this.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: memory-ceiling
spec:
  validationFailureAction: Audit
  rules:
    - name: limits-memory
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: A container is limited to 4Gi or less.
        pattern:
          spec:
            containers:
              - resources:
                  limits:
                    memory: "<=4Gi"
