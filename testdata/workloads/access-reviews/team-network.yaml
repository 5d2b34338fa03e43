apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: team-network
spec:
  rules:
    - name: closed-to-other-teams
      match:
        any:
          - resources:
              kinds: [Namespace]
              selector:
                matchLabels: {example.com/team: "?*"}
      generate:
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        name: same-namespace
        namespace: "{{ request.object.metadata.name }}"
        data:
          spec:
            podSelector: {}
            ingress:
              - from: [{podSelector: {}}]
