# Objects from an expression.
apiVersion: policies.kyverno.io/v1beta1
kind: GeneratingPolicy
metadata: {name: generate-expression}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  matchConditions:
  - {name: team, expression: "object.metadata.?labels.?team.orValue('') != 'green'"}
  variables:
  - name: objects
    expression: >-
      object.spec.containers.map(c, {'apiVersion': dyn('v1'), 'kind': dyn('ConfigMap'),
        'metadata': dyn({'name': dyn(c.name), 'labels': dyn(object.metadata.labels)}),
        'data': dyn({'image': dyn(c.image), 'for': dyn(duration('1h')), 'allowed': dyn(exceptions.allowedValues.join())})})
  generate:
  - expression: generator.Apply(object.metadata.namespace, variables.objects)
  auditAnnotations:
  - {key: count, valueExpression: string(size(variables.objects))}
