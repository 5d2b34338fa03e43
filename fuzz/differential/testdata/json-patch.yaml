# The operations of a JSON Patch, where their targets are and are not.
apiVersion: policies.kyverno.io/v1beta1
kind: MutatingPolicy
metadata: {name: json-patch}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        [[JSONPatch{op: 'test', path: '/metadata/labels/team', value: 'blue'}, JSONPatch{op: 'remove', path: '/metadata/labels/app'}],
         [JSONPatch{op: 'add', path: '/metadata/annotations/' + jsonpatch.escapeKey('a.example/b'), value: 'c'}],
         [JSONPatch{op: 'replace', path: '/spec/hostNetwork', value: false}],
         [JSONPatch{op: 'copy', from: '/metadata/labels', path: '/spec/nodeSelector'}],
         [JSONPatch{op: 'move', from: '/spec/containers/0', path: '/spec/containers/-'}],
         [JSONPatch{op: 'remove', path: '/spec/containers/-1'}],
         [JSONPatch{op: 'add', path: '/spec/containers/1/args', value: ['x']}],
         [JSONPatch{op: 'test', path: '/spec/volumes', value: null}, JSONPatch{op: 'add', path: '/spec/volumes', value: []}],
         [JSONPatch{op: 'replace', path: '/spec/containers/0/image'}],
         [JSONPatch{op: 'add', path: '/spec/priority', value: 2.0}]
        ][int('0' + object.metadata.name.find('[0-9]+')) / 3 % 10]
