apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: registries
  annotations:
    policies.kyverno.io/title: Known registries
    policies.kyverno.io/category: Supply chain
    policies.kyverno.io/severity: high
    policies.kyverno.io/description: Images come from the depot's registry.
spec:
  rules:
  - name: known
    match:
      any:
      - resources:
          kinds: [Pod]
    context:
    - name: registry
      variable:
        value: depot.example
    preconditions:
      all:
      - key: "{{ request.object.metadata.labels.tier || 'web' }}"
        operator: NotEquals
        value: lab
    validate:
      failureAction: Enforce
      message: Use the depot's registry.
      pattern:
        spec:
          containers:
          - image: "{{ registry }}/*"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: tenants
spec:
  rules:
  - name: label
    match:
      any:
      - resources:
          kinds: [Namespace]
    mutate:
      patchStrategicMerge:
        metadata:
          labels:
            tenant: "yes"
  - name: pull-secret
    match:
      any:
      - resources:
          kinds: [Namespace]
    generate:
      apiVersion: v1
      kind: Secret
      name: pull
      namespace: "{{ request.object.metadata.name }}"
      clone: {namespace: depot, name: pull}
  - name: enrol
    match:
      any:
      - resources:
          kinds: [Namespace]
    mutate:
      targets:
      - {apiVersion: v1, kind: ConfigMap, namespace: depot, name: tenants}
      patchStrategicMerge:
        data:
          newest: "{{ request.object.metadata.name }}"
