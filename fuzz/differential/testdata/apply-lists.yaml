# Lists that merge by a key.
apiVersion: policies.kyverno.io/v1beta1
kind: MutatingPolicy
metadata: {name: apply-lists}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >-
        Object{spec: Object.spec{
          containers: [Object.spec.containers{name: 'first', image: 'first'}] + object.spec.containers.filter(c, c.name != 'agent').map(c,
            Object.spec.containers{name: c.name, env: [Object.spec.containers.env{name: 'B', value: 'b'}],
              ports: [Object.spec.containers.ports{containerPort: 80, name: 'http'}],
              securityContext: Object.spec.containers.securityContext{runAsUser: 1000}}),
          volumes: [Object.spec.volumes{name: 'scratch', emptyDir: Object.spec.volumes.emptyDir{medium: 'Memory'}}]}}
