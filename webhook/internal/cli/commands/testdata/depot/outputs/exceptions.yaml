apiVersion: kyverno.io/v2
kind: PolicyException
metadata:
  labels:
    cleanup.kyverno.io/ttl: 720h0m0s
  name: registries-known-default-stray
spec:
  exceptions:
  - policyName: registries
    ruleNames:
    - known
  match:
    all:
    - resources:
        kinds:
        - Pod
        names:
        - stray
        namespaces:
        - default
