# A rule that needs only the stored trigger, so the leader runs it from a watch.
apiVersion: kyverno.io/v1
kind: Policy
metadata:
  name: from-watch
  namespace: tenant-0
spec:
  background: false
  rules:
  - name: from-watch
    match:
      any:
      - resources:
          kinds: [ConfigMap]
          selector:
            matchLabels: {role: order}
    generate:
      apiVersion: v1
      kind: ConfigMap
      name: "{{ request.object.metadata.name }}-watch"
      namespace: tenant-0
      data:
        data: {text: "done"}
