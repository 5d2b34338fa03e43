# What an exception hands to the policy.
apiVersion: policies.kyverno.io/v1beta1
kind: ValidatingPolicy
metadata: {name: allowed}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  validationActions: [Audit]
  validations:
  - expression: object.spec.containers.all(c, c.image in exceptions.allowedImages || c.image.startsWith('r.example/'))
  - expression: object.metadata.?labels.?team.orValue('') in exceptions.allowedValues
  auditAnnotations:
  - {key: cel.validationIndex, valueExpression: "size(exceptions.allowedImages) > 0 ? 'own' : ''"}
