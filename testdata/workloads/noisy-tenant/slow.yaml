# On a long run of letters, the regular expression keeps a processor busy for a part of a second.
apiVersion: kyverno.io/v1
kind: Policy
metadata:
  name: slow
  namespace: tenant-1
spec:
  background: false
  rules:
  - name: slow
    match:
      any:
      - resources:
          kinds: [ConfigMap]
          selector:
            matchLabels: {role: slow}
    preconditions:
      all:
      - key: "{{ regex_match('[a-z]{1000}0', request.object.data.text) }}"
        operator: Equals
        value: true
    generate:
      apiVersion: v1
      kind: ConfigMap
      name: "{{ request.object.metadata.name }}-done"
      namespace: tenant-1
      data:
        data: {text: "done"}
