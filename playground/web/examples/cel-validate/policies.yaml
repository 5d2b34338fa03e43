# Try it: give the oven a memory limit.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: memory-limits
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [pods]
  variables:
  - name: unlimited
    expression: >-
      (object.spec.containers + object.spec.?initContainers.orValue([]))
        .filter(c, !c.?resources.?limits.?memory.hasValue())
        .map(c, c.name)
  validations:
  - expression: size(variables.unlimited) == 0
    messageExpression: variables.unlimited.join(', ') + ' needs a memory limit'
