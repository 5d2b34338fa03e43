# A selector and an exclusion, which also switch controller rules off.
apiVersion: policies.kyverno.io/v1beta1
kind: ValidatingPolicy
metadata: {name: selectors}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: ["*"], operations: [CREATE, UPDATE], scope: Namespaced}
    excludeResourceRules:
    - {apiGroups: [""], apiVersions: ["*"], resources: ["*"], operations: ["*"], resourceNames: [green, host-21]}
    objectSelector:
      matchExpressions: [{key: team, operator: NotIn, values: [blue]}]
  validations:
  - expression: "!has(object.spec.hostNetwork)"
