# With useServerSideApply it is replaced.
apiVersion: policies.kyverno.io/v1beta1
kind: MutatingPolicy
metadata: {name: apply-atomic-allowed}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  evaluation: {useServerSideApply: true}
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >-
        Object{spec: Object.spec{nodeSelector: {'zone': 'a'}, tolerations: [Object.spec.tolerations{key: 'b', operator: 'Exists'}]}}
