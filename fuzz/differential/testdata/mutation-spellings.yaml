# A mutation sees less of a controller's Pod template than a validation does.
apiVersion: policies.kyverno.io/v1beta1
kind: MutatingPolicy
metadata: {name: mutation-spellings}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  matchConditions:
  - {name: team, expression: "!has(object.metadata.labels) || object.metadata.labels.?team.orValue('') != 'green'"}
  variables:
  - {name: isPod, expression: "has(object.spec.containers)"}
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >-
        Object{spec: Object.spec{schedulerName: '%s-%s-%s-%d'.format([
          object.metadata.?labels.?team.orValue(''), object.metadata.name, variables.isPod, size(object.spec.containers)])}}
