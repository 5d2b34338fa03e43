# Edition {edition} of a tenant's policies. It refuses builds that are older than itself.
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: "builds-{edition}", namespace: "classic-{tenant}"}
spec:
  validationFailureAction: Enforce
  rules:
  - name: stamp
    match: {any: [{resources: {kinds: [Pod]}}]}
    mutate:
      patchStrategicMerge:
        metadata:
          labels:
            stamp: "edition {edition} of classic-{tenant} saw {{ request.uid }};"
  - name: recent
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      message: "edition {edition} of classic-{tenant} saw {{ request.uid }};"
      deny:
        conditions:
        - {key: "{{ to_number(request.object.metadata.labels.build) < `{edition}` }}", operator: Equals, value: true}
---
apiVersion: policies.kyverno.io/v1
kind: NamespacedValidatingPolicy
metadata: {name: builds, namespace: "cel-{tenant}"}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  validations:
  - expression: int(object.metadata.labels.build) >= {edition}
    messageExpression: "'edition {edition} of cel-{tenant} saw ' + object.metadata.name + ';'"
---
