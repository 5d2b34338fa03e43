apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: tugs}
spec:
  exceptions: [{policyName: harbor, ruleNames: [berth]}]
  match: {any: [{resources: {kinds: [Service], names: [tug]}}]}
