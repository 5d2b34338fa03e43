# One trigger makes an object for each item of its list.
apiVersion: kyverno.io/v1
kind: Policy
metadata:
  name: fan-out
  namespace: tenant-1
spec:
  background: false
  rules:
  - name: fan-out
    match:
      any:
      - resources:
          kinds: [ConfigMap]
          selector:
            matchLabels: {role: fan-out}
    generate:
      foreach:
      - list: split(request.object.data.text, ',')
        apiVersion: v1
        kind: ConfigMap
        name: "{{ request.object.metadata.name }}-{{ element }}"
        namespace: tenant-1
        data:
          data: {text: done}
