# Only some spellings read a controller's Pod template.
apiVersion: policies.kyverno.io/v1beta1
kind: ValidatingPolicy
metadata: {name: spellings}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  variables:
  - {name: team, expression: "object.metadata.?labels.?team.orValue('none')"}
  validations:
  - expression: object.spec.containers.size() == 1
    messageExpression: "'team ' + variables.team"
  auditAnnotations:
  - {key: optional, valueExpression: "string(object.?spec.?containers.hasValue())"}
  - {key: indexed, valueExpression: "string('template' in object['spec'])"}
  - {key: ownLabels, valueExpression: "string(object.?metadata.?labels.?team.orValue(''))"}
  - {key: namespace, valueExpression: "string(object.metadata.namespace)"}
  - {key: request, valueExpression: "string(has(request.object.spec.containers))"}
  - {key: whole, valueExpression: "string([object].all(o, has(o.spec.containers)))"}
  - {key: kind, valueExpression: "string(object.kind) + ' ' + request.kind.kind + ' ' + request.resource.resource + ' ' + request.name"}
