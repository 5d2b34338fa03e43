# What each operation gives an expression.
apiVersion: policies.kyverno.io/v1beta1
kind: ValidatingPolicy
metadata: {name: operations}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE, DELETE]}
  autogen: {podControllers: {controllers: [deployments, cronjobs]}}
  validations:
  - expression: request.operation != 'DELETE' || !oldObject.spec.?hostNetwork.orValue(false)
  auditAnnotations:
  - {key: request, valueExpression: "request.operation + ' ' + request.namespace + ' ' + string(request.dryRun)"}
  - {key: hasSpec, valueExpression: "string(object.?spec.hasValue()) + ' ' + string(oldObject.?spec.hasValue())"}
