# Gives a Pod that has no team label the name of its namespace as one.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: default-team-label
spec:
  background: false
  rules:
    - name: team-from-namespace
      match:
        any:
          - resources:
              kinds: [Pod]
              operations: [CREATE]
      mutate:
        patchStrategicMerge:
          metadata:
            labels:
              +(team): "{{ request.namespace }}"
