apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: radar, namespace: port}
spec:
  exceptions: [{policyName: no-host-network, ruleNames: [autogen-check]}]
  match: {any: [{resources: {kinds: [DaemonSet], names: ['radar-*']}}]}
