apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: classic}
spec:
  background: false
  rules:
  - name: config-map
    match: {any: [{resources: {kinds: [Pod], names: [web]}}]}
    context: [{name: v, configMap: {name: settings, namespace: default}}]
    validate: {message: "{{ v.data.tier }}", deny: {}}
  - name: namespace-label
    match: {any: [{resources: {kinds: [Pod], names: [web], namespaceSelector: {matchLabels: {stage: live}}}}]}
    validate: {message: "selected", deny: {}}
  # No file has this label, but every namespace does.
  - name: name-label
    match: {any: [{resources: {kinds: [Pod], names: [web], namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}}]}
    validate: {message: "selected", deny: {}}
  - name: api-call
    match: {any: [{resources: {kinds: [Pod], names: [web]}}]}
    context: [{name: v, apiCall: {urlPath: /api/v1/namespaces/shop/pods, jmesPath: "items[].metadata.name"}}]
    validate: {message: "{{ join(',', v) }}", deny: {}}
  - name: unanswered
    match: {any: [{resources: {kinds: [Pod], names: [web]}}]}
    context: [{name: v, apiCall: {urlPath: /api/v1/nodes}}]
    validate: {message: "{{ v || 'undefined' }}", deny: {}}
  - name: global
    match: {any: [{resources: {kinds: [Pod], names: [web]}}]}
    context: [{name: v, globalReference: {name: maps.names}}]
    validate: {message: "{{ join(',', v) }}", deny: {}}
  - name: clone
    match: {any: [{resources: {kinds: [Pod], names: [web]}}]}
    generate: {apiVersion: v1, kind: Secret, name: copy, namespace: shop, clone: {namespace: default, name: registry}}
  - name: target
    match: {any: [{resources: {kinds: [Pod], names: [web]}}]}
    mutate:
      targets: [{apiVersion: v1, kind: ConfigMap, namespace: default, name: settings}]
      patchStrategicMerge: {data: {seen: "{{ target.data.tier }}-again"}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: cel-get}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    objectSelector: {matchLabels: {role: trigger}}
  validations:
  - expression: "false"
    messageExpression: "resource.Get('v1', 'configmaps', 'default', 'settings').data.tier"
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: cel-list}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    objectSelector: {matchLabels: {role: trigger}}
  validations:
  - expression: "false"
    messageExpression: "resource.List('v1', 'pods', 'shop').items.map(p, p.metadata.name).join(',')"
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: cel-namespace}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    objectSelector: {matchLabels: {role: trigger}}
  validations:
  - expression: "false"
    messageExpression: "namespaceObject.metadata.labels.stage"
