# Try it: add the user to the group archivists.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: protect-records
spec:
  background: false  # a background scan has no user
  rules:
  - name: archivists-only
    match:
      any:
      - resources:
          kinds: [ConfigMap]
          operations: [DELETE]
          selector:
            matchLabels:
              keep: forever
    validate:
      failureAction: Enforce
      message: "{{ request.userInfo.username }} is not an archivist."
      deny:
        conditions:
          all:
          - key: "{{ request.userInfo.groups }}"
            operator: AllNotIn
            value: [archivists]
