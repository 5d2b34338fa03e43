apiVersion: policies.kyverno.io/v1
kind: GeneratingPolicy
metadata: {name: logbook}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [namespaces]}]
  variables:
  - name: logbook
    expression: >-
      {
        'apiVersion': dyn('v1'),
        'kind': dyn('ConfigMap'),
        'metadata': dyn({'name': 'logbook'}),
        'data': dyn({'keeper': object.metadata.name.upperAscii()})
      }
  generate:
  - expression: generator.Apply(object.metadata.name, [variables.logbook])
---
apiVersion: policies.kyverno.io/v1
kind: GeneratingPolicy
metadata: {name: charts}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [namespaces]}]
  generate:
  - expression: generator.Apply(object.metadata.name, [resource.Get('v1', 'configmaps', 'office', 'charts')])
