# What `stile test` expects of the example policies.
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: examples
policies: [policies/default-team-label.yaml, policies/no-privileged-containers.yaml]
resources: [pods/allowed.yaml, pods/denied.yaml, pods/mutated.yaml]
results:
  - {policy: no-privileged-containers, rule: not-privileged, resources: [shop/web, shop/worker], result: pass}
  - {policy: no-privileged-containers, rule: not-privileged, resources: [shop/debug], result: fail}
  - {policy: default-team-label, rule: team-from-namespace, resources: [shop/worker], result: pass}
