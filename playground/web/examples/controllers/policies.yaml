# Try it: add names: [oven] under kinds. A rule that names its
# Pods no longer covers controllers.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: pinned-everywhere
spec:
  rules:
  - name: pin-images
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Use a version, not the tag latest.
      pattern:
        spec:
          containers:
          - image: "!*:latest"
          =(initContainers):
          - image: "!*:latest"
          =(ephemeralContainers):
          - image: "!*:latest"
