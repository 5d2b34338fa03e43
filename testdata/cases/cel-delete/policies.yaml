apiVersion: policies.kyverno.io/v1
kind: DeletingPolicy
metadata: {name: finished}
spec:
  schedule: '0 * * * *'
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  conditions:
  - {name: has-ended, expression: "object.status.phase in ['Succeeded', 'Failed']"}
