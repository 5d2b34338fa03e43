# The rule reads the user, so each request waits in memory until its effect shows.
apiVersion: kyverno.io/v1
kind: Policy
metadata:
  name: signed
  namespace: tenant-1
spec:
  background: false
  rules:
  - name: signed
    match:
      any:
      - resources:
          kinds: [ConfigMap]
          selector:
            matchLabels: {role: signed}
    generate:
      apiVersion: v1
      kind: ConfigMap
      name: "{{ request.object.metadata.name }}-user"
      namespace: tenant-1
      data:
        data: {text: "{{ request.userInfo.username }}"}
