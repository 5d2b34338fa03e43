# One rule for each shape of request that the API server sends.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: shapes
spec:
  validationFailureAction: Enforce
  background: false
  rules:
    - name: protect
      match:
        any:
          - resources:
              kinds: [ConfigMap]
              operations: [DELETE]
              selector: {matchLabels: {protected: "true"}}
      validate:
        message: "{{ request.oldObject.metadata.name }} is protected."
        deny: {}
    - name: no-shell
      match:
        any:
          - resources:
              kinds: [Pod/exec]
      validate:
        message: No shell in {{ request.name }}.
        deny:
          conditions:
            any:
              - {key: "{{ request.object.command[0] }}", operator: Equals, value: sh}
    - name: few-replicas
      match:
        any:
          - resources:
              kinds: [Deployment/scale]
      validate:
        message: At most 5 replicas.
        pattern: {spec: {replicas: "<=5"}}
    - name: generated-name
      match:
        any:
          - resources:
              kinds: [ConfigMap]
              names: ["reserved-?*"]
      validate:
        message: The name is reserved.
        deny: {}
    - name: secret-values
      match:
        any:
          - resources:
              kinds: [Secret]
      validate:
        message: The mode must be "safe".
        pattern: {data: {mode: c2FmZQ==}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: advice
spec:
  validationFailureAction: Audit
  failurePolicy: Ignore
  emitWarning: true
  rules:
    - name: advise-owner
      match:
        any:
          - resources:
              kinds: [ConfigMap]
              names: [unowned]
      validate:
        message: A ConfigMap should have an owner label.
        pattern: {metadata: {labels: {owner: "?*"}}}
