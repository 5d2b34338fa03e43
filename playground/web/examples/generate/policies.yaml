# Try it: change the label pods, or remove it to get the
# default.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: starter-quota
spec:
  rules:
  - name: add-quota
    match:
      any:
      - resources:
          kinds: [Namespace]
    generate:
      apiVersion: v1
      kind: ResourceQuota
      name: starter
      namespace: "{{ request.object.metadata.name }}"
      synchronize: true
      data:
        spec:
          hard:
            pods: "{{ request.object.metadata.labels.pods || '10' }}"
