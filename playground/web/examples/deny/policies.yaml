# Try it: raise the replicas of checkout to 3, or rename reports
# to checkout-reports.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: spare-replicas
spec:
  rules:
  - name: three-for-checkout
    match:
      any:
      - resources:
          kinds: [Deployment]
    preconditions:
      all:
      - key: "{{ request.object.metadata.name }}"
        operator: Equals
        value: "checkout*"
    validate:
      failureAction: Enforce
      message: "Checkout needs 3 replicas, not {{ request.object.spec.replicas }}."
      deny:
        conditions:
          all:
          - key: "{{ request.object.spec.replicas }}"
            operator: LessThan
            value: 3
