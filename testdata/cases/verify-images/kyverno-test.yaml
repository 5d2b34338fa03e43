# An image needs a signature and a clean scan, and its tag is pinned.
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: verify-images
policies:
- policy.yaml
resources:
- resources.yaml
context: context.yaml
results:
- policy: signed
  rule: released
  kind: Pod
  resources: [ferry]
  patchedResources: patched.yaml
  result: pass
- policy: signed
  rule: released
  kind: Pod
  resources: [by-digest]
  result: pass
- policy: signed
  rule: released
  kind: Pod
  resources: [leaky, unsigned, self-scanned]
  result: fail
- policy: signed
  rule: released
  kind: Pod
  resources: [unmocked]
  result: error
