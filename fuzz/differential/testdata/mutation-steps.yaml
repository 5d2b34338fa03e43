# Each mutation sees the earlier ones, and a variable keeps its first value.
apiVersion: policies.kyverno.io/v1beta1
kind: MutatingPolicy
metadata: {name: mutation-steps}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  autogen: {podControllers: {controllers: []}}
  variables:
  - {name: early, expression: size(object.spec.containers)}
  - {name: late, expression: size(object.spec.containers)}
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: "[JSONPatch{op: 'add', path: '/spec/containers/-', value: Object.spec.containers{name: 'side' + string(variables.early), image: 'side'}}]"
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: "Object{spec: Object.spec{hostname: 'h%d-%d-%d'.format([variables.early, variables.late, size(object.spec.containers)])}}"
  auditAnnotations:
  - {key: hostname, valueExpression: string(object.spec.hostname)}
