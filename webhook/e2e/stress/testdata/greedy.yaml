# Policies that take all the memory that they are allowed, each in a namespace of its own.
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: greedy, namespace: projections}
spec:
  validationFailureAction: Enforce
  rules:
  - name: first
    match: &match {any: [{resources: {kinds: [ConfigMap]}}]}
    validate: &explode
      foreach:
      - list: request.object.list
        deny:
          conditions:
          - key: "{{ length(request.object.list[].[@, @, @, @, @, @, @, @][]) }}"
            operator: Equals
            value: 0
  - {name: second, match: *match, validate: *explode}
  - {name: third, match: *match, validate: *explode}
  - {name: fourth, match: *match, validate: *explode}
---
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: greedy, namespace: cel}
spec:
  validationFailureAction: Enforce
  rules:
  - name: squares
    match: {any: [{resources: {kinds: [ConfigMap]}}]}
    validate:
      cel:
        expressions:
        - expression: object.list.map(a, object.list.map(b, [a, b])).size() == 0
---
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: greedy, namespace: patches}
spec:
  rules:
  - name: copy
    match: {any: [{resources: {kinds: [ConfigMap]}}]}
    mutate:
      patchStrategicMerge:
        copies: "{{ request.object.text | [@, @, @, @] | [@, @, @, @] | [@, @, @, @] | [@, @, @, @] | [@, @, @, @] }}"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: named}
spec:
  validationFailureAction: Enforce
  rules:
  - name: name
    match: {any: [{resources: {kinds: [ConfigMap]}}]}
    validate: {pattern: {metadata: {name: "!bad-*"}}}
