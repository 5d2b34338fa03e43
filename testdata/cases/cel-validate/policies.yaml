apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: pinned}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  matchConditions:
  - {name: not-a-trial, expression: "object.metadata.?labels.trial.orValue('') != 'yes'"}
  variables:
  - {name: images, expression: 'object.spec.containers.map(c, image(c.image))'}
  validations:
  - expression: "variables.images.all(i, i.containsDigest() && i.registry() == 'vault.example')"
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: within-quota}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  variables:
  - {name: quota, expression: "resource.Get('v1', 'configmaps', 'office', 'quota')"}
  validations:
  - expression: >-
      object.spec.containers.all(c,
        quantity(c.?resources.limits.memory.orValue('1Ti')).compareTo(quantity(variables.quota.data.memory)) <= 0)
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: fixed-shape}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  validations:
  - expression: "object.spec.nodeSelector == dyn({'deck': 'upper'}) && 'deck' in object.spec.nodeSelector"
  - expression: "json.unmarshal(object.metadata.annotations.cargo).tons < 10.5"
