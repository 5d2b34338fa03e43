# Try it: set the cost-centre of prices back to shop, as in its
# old object.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: fixed-cost-centre
spec:
  rules:
  - name: keep-label
    match:
      any:
      - resources:
          kinds: [ConfigMap]
          operations: [UPDATE]
    validate:
      failureAction: Enforce
      allowExistingViolations: false
      message: The label cost-centre cannot change.
      deny:
        conditions:
          all:
          - key: '{{ request.object.metadata.labels."cost-centre" || `""` }}'
            operator: NotEquals
            value: '{{ request.oldObject.metadata.labels."cost-centre" || `""` }}'
