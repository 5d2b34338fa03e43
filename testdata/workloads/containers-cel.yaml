apiVersion: policies.kyverno.io/v1beta1
kind: ValidatingPolicy
metadata:
  name: guarded-containers
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  variables:
  - name: containers
    expression: object.spec.containers + object.spec.?initContainers.orValue([])
  validations:
  - expression: variables.containers.all(c, !c.?securityContext.?privileged.orValue(false))
    message: No container may be privileged.
  - expression: variables.containers.all(c, 'ALL' in c.securityContext.capabilities.drop && c.image.contains(':'))
    message: Each container must drop all capabilities, and have a tag.
