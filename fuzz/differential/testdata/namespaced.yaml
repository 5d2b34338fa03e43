# A namespaced policy, under exceptions of another namespace.
apiVersion: policies.kyverno.io/v1beta1
kind: NamespacedValidatingPolicy
metadata: {name: namespaced, namespace: shop}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  matchConditions:
  - {name: own, expression: "request.namespace == 'shop'"}
  validations:
  - expression: has(object.spec.volumes)
