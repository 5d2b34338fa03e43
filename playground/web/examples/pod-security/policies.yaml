# Try it: change the level to restricted, or remove the
# exclusion.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: baseline-pods
spec:
  rules:
  - name: baseline
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      podSecurity:
        level: baseline
        version: latest
        exclude:
        - controlName: Capabilities
          images: ["registry.example.com/router:*"]
