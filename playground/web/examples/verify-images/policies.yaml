# Try it: under Look-ups, let the release workflow sign the mixer too.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: signed-images
spec:
  rules:
  - name: released
    match:
      any:
      - resources:
          kinds: [Pod]
    verifyImages:
    - imageReferences: ["registry.example.com/bakery/*"]
      failureAction: Enforce
      attestors:
      - entries:
        - keyless:
            subject: https://git.example.com/bakery/*/release.yaml
            issuer: https://id.example.com
            rekor:
              url: https://rekor.example.com
