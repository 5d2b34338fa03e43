# Try it: add downloads.example.net to the list.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: trusted-registries
spec:
  rules:
  - name: known-registry
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Pull images from registry.example.com.
      deny:
        conditions:
          all:
          - key: "{{ images.*.*.registry[] }}"
            operator: AnyNotIn
            value: [registry.example.com]
