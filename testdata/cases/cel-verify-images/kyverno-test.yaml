# An ImageValidatingPolicy wants a signature and a clean scan, and pins the tag.
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: cel-verify-images
policies:
- policy.yaml
resources:
- resources.yaml
context: context.yaml
results:
- policy: signed
  isImageValidatingPolicy: true
  kind: Pod
  resources: [ferry]
  patchedResources: patched.yaml
  result: pass
- policy: signed
  isImageValidatingPolicy: true
  kind: Pod
  resources: [by-digest]
  result: pass
- policy: signed
  isImageValidatingPolicy: true
  kind: Pod
  resources: [leaky, unsigned, self-scanned]
  result: fail
- policy: signed
  isImageValidatingPolicy: true
  kind: Pod
  resources: [unmocked]
  result: error
