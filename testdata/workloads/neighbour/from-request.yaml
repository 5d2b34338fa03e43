# A rule that reads the user, so it runs on the replica that served the request.
apiVersion: kyverno.io/v1
kind: Policy
metadata:
  name: from-request
  namespace: tenant-0
spec:
  background: false
  rules:
  - name: from-request
    match:
      any:
      - resources:
          kinds: [ConfigMap]
          selector:
            matchLabels: {role: order}
    generate:
      apiVersion: v1
      kind: ConfigMap
      name: "{{ request.object.metadata.name }}-user"
      namespace: tenant-0
      data:
        data: {text: "{{ request.userInfo.username }}"}
