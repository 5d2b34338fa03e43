# Try it: add pastry to the teams in the look-ups.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: known-teams
spec:
  rules:
  - name: team-is-listed
    match:
      any:
      - resources:
          kinds: [Pod]
    context:
    - name: directory
      configMap:
        namespace: platform
        name: directory
    validate:
      failureAction: Enforce
      message: "The team must be one of {{ directory.data.teams }}."
      deny:
        conditions:
          all:
          - key: "{{ request.object.metadata.labels.team || 'none' }}"
            operator: AnyNotIn
            value: "{{ split(directory.data.teams, ',') }}"
