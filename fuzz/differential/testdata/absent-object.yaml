# The object that an operation lacks.
apiVersion: policies.kyverno.io/v1beta1
kind: ValidatingPolicy
metadata: {name: absent-object}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE, DELETE]}
  autogen: {podControllers: {controllers: []}}
  validations:
  - expression: object == null || oldObject == null
  auditAnnotations:
  - {key: has, valueExpression: "string(has(object.spec)) + ' ' + string(has(oldObject.spec))"}
