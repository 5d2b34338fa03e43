# An error in each place, under Ignore.
apiVersion: policies.kyverno.io/v1beta1
kind: ValidatingPolicy
metadata: {name: errors-ignore}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  failurePolicy: Ignore
  matchConditions:
  - {name: team, expression: "object.metadata.labels.team != 'green'"}
  - {name: namespace, expression: "request.namespace != 'default' || has(object.spec.nodeSelector)"}
  variables:
  - {name: owner, expression: object.metadata.annotations.owner}
  - {name: unread, expression: object.absent}
  validations:
  - {expression: "variables.owner != 'b'", message: not b}
  - {expression: "object.spec.containers.size() == 1"}
  - {expression: "object.spec.containers[0].image != 'nginx'", message: plain, messageExpression: "'port ' + string(object.spec.containers[0].ports[0].containerPort)"}
  auditAnnotations:
  - {key: app, valueExpression: "string(object.metadata.labels.app)"}
