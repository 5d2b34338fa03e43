apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: shop
policies: [policies.yaml]
resources: [resources.yaml]
results:
- policy: pinned
  rule: no-latest
  kind: Pod
  resources: [good]
  result: pass
- policy: pinned
  rule: autogen-no-latest
  kind: Deployment
  resources: [shop/bad]
  result: fail
- policy: pinned
  rule: no-latest
  kind: ConfigMap
  resources: [prices]
  result: skip
- policy: owned
  rule: add-owner
  kind: ConfigMap
  resources: [default/prices]
  patchedResources: patched.yaml
  result: pass
