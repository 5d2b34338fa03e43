apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata: {name: outfit}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  matchConditions:
  - {name: not-done, expression: '!has(object.spec.hostname)'}
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >-
        Object{spec: Object.spec{
          hostname: object.metadata.name,
          containers: object.spec.containers.filter(c, c.image.endsWith(':edge')).map(c,
            Object.spec.containers{name: c.name, imagePullPolicy: 'Always'})
        }}
  # It reads the hostname that the mutation above has set.
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        [
          JSONPatch{op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey('sea.example/host'), value: object.spec.hostname},
          JSONPatch{op: 'remove', path: '/metadata/labels/draft'}
        ]
