apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: anchors}
spec:
  rules:
  - name: conditional
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      pattern:
        spec:
          containers:
          - (image): '*:edge'
            imagePullPolicy: Always
  - name: global
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      pattern:
        spec:
          containers:
          - <(image): 'vault.example/*'
          serviceAccountName: reader
  - name: equality-and-negation
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      pattern:
        spec:
          =(volumes):
          - X(hostPath): 'null'
  - name: existence
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      pattern:
        spec:
          ^(containers):
          - name: 'log-*'
  - name: amounts
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      pattern:
        spec:
          =(terminationGracePeriodSeconds): 10-60 | 0
          containers:
          - =(resources): {limits: {memory: '>=64Mi & <=1Gi'}}
  - name: any-pattern
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      anyPattern:
      - spec: {(hostname): 'db-*', subdomain: data}
      - spec: {(priority): '>100', priorityClassName: '?*'}
