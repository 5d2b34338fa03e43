apiVersion: kyverno.io/v2
kind: PolicyException
metadata:
  name: network-probes
  namespace: bakery
spec:
  exceptions:
  - policyName: own-network
    ruleNames: [no-host-network]
  match:
    any:
    - resources:
        kinds: [Pod]
        names: ["probe-*"]
