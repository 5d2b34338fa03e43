# An atomic list or map is refused.
apiVersion: policies.kyverno.io/v1beta1
kind: MutatingPolicy
metadata: {name: apply-atomic}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >-
        Object{spec: Object.spec{nodeSelector: {'zone': 'a'}, tolerations: [Object.spec.tolerations{key: 'b', operator: 'Exists'}]}}
