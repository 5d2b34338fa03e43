# imageRegistry and image.GetMetadata read the same mocks, in any spelling of the reference.
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: image-registry
policies:
- policy.yaml
resources:
- resources.yaml
context: context.yaml
results:
- policy: image-user
  rule: not-root
  kind: Pod
  resources: [ferry, pinned]
  result: pass
- policy: image-user
  rule: not-root
  kind: Pod
  resources: [tug]
  result: fail
- policy: image-user
  rule: not-root
  kind: Pod
  resources: [unmocked]
  result: error
- policy: image-user-cel
  isValidatingPolicy: true
  kind: Pod
  resources: [ferry, pinned]
  result: pass
- policy: image-user-cel
  isValidatingPolicy: true
  kind: Pod
  resources: [tug]
  result: fail
- policy: image-user-cel
  isValidatingPolicy: true
  kind: Pod
  resources: [unmocked]
  result: error
