# A Pod template has no name.
apiVersion: policies.kyverno.io/v1beta1
kind: ValidatingPolicy
metadata: {name: controller-name}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  validations:
  - expression: object.metadata.name.size() < 8
