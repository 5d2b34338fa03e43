apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: outfit}
spec:
  rules:
  - name: defaults
    match: {any: [{resources: {kinds: [Pod]}}]}
    mutate:
      patchStrategicMerge:
        metadata:
          labels: {+(crew): day}
        spec:
          containers:
          - (image): '*:edge'
            imagePullPolicy: Always
  # It reads the label that the rule above may have added.
  - name: tell-each-container
    match: {any: [{resources: {kinds: [Pod]}}]}
    preconditions:
      all:
      - {key: '{{ request.object.metadata.labels.crew }}', operator: Equals, value: day}
    mutate:
      foreach:
      - list: request.object.spec.containers
        patchesJson6902: |-
          - op: add
            path: /spec/containers/{{ elementIndex }}/args
            value: ['--name={{ element.name }}']
