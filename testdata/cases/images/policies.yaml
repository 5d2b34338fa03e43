apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: registries}
spec:
  rules:
  - name: hosts
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      deny:
        conditions:
          any:
          - {key: '{{ images.*.*.registry[] }}', operator: AnyNotIn, value: ['vault.example:5000']}
  - name: tags
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      deny:
        conditions:
          any:
          - {key: '{{ images.containers.app.tag }}', operator: Equals, value: latest}
