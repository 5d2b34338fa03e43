apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: heritage, namespace: port}
spec:
  policyRefs: [{name: pinned, kind: ValidatingPolicy}]
  matchConditions: [{name: by-name, expression: "object.metadata.name == 'heritage'"}]
