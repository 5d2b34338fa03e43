apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: team-settings
spec:
  validationFailureAction: Enforce
  background: false
  rules:
    - name: names-a-contact
      match:
        any:
          - resources:
              kinds: [ConfigMap]
              selector:
                matchLabels: {example.com/team: "?*"}
      validate:
        message: A team's settings name a contact.
        pattern:
          data:
            contact: "*@*"
