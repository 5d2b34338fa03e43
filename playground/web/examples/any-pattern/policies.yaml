# Try it: give the last ConfigMap either kind of contact.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: reachable-owners
spec:
  rules:
  - name: need-a-contact
    match:
      any:
      - resources:
          kinds: [ConfigMap]
    validate:
      failureAction: Enforce
      message: Name a mail address or a chat channel.
      anyPattern:
      - metadata:
          annotations:
            example.com/mail: "?*@example.com"
      - metadata:
          annotations:
            example.com/chat: "#?*"
