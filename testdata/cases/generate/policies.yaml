apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: furnish}
spec:
  rules:
  - name: quota
    match: {any: [{resources: {kinds: [Namespace]}}]}
    preconditions:
      all:
      - {key: "{{ request.object.metadata.labels.berths || '' }}", operator: NotEquals, value: ''}
    generate:
      apiVersion: v1
      kind: ResourceQuota
      name: berths
      namespace: '{{ request.object.metadata.name }}'
      data:
        spec: {hard: {pods: '{{ request.object.metadata.labels.berths }}'}}
  - name: charts
    match: {any: [{resources: {kinds: [Namespace]}}]}
    generate:
      apiVersion: v1
      kind: ConfigMap
      name: charts
      namespace: '{{ request.object.metadata.name }}'
      clone: {namespace: office, name: master-charts}
