apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: no-host-network}
spec:
  rules:
  - name: check
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      pattern:
        spec: {=(hostNetwork): false}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: crewed}
spec:
  rules:
  - name: check
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      deny:
        conditions:
          all:
          - {key: "{{ request.object.metadata.labels.crew || '' }}", operator: Equals, value: ''}
