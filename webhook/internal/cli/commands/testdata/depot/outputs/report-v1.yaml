diagnostics: []
resources:
- apiVersion: v1
  kind: Pod
  name: stray
  namespace: default
  position:
    column: 1
    file: resources.yaml
    line: 1
  results:
  - message: 'validation error: Use the depot''s registry. rule known failed at path
      /spec/containers/1/image/'
    policy: registries
    rule: known
    status: fail
    type: validate
    violations:
    - expected: depot.example/*
      found: '"elsewhere.example:5000/<proxy>:2"'
      path: /spec/containers/1/image
      position:
        column: 5
        file: resources.yaml
        line: 10
- apiVersion: v1
  kind: Pod
  name: trial
  namespace: default
  position:
    column: 1
    file: resources.yaml
    line: 12
  results:
  - message: preconditions not met
    policy: registries
    rule: known
    status: skip
    type: validate
- apiVersion: v1
  kind: Namespace
  mutated:
    apiVersion: v1
    kind: Namespace
    metadata:
      labels:
        kubernetes.io/metadata.name: bakery
        tenant: "yes"
      name: bakery
  name: bakery
  position:
    column: 1
    file: resources.yaml
    line: 21
  results:
  - message: mutated Namespace/bakery
    policy: tenants
    rule: label
    status: pass
    type: mutate
  - generated:
    - apiVersion: v1
      data:
        token: (hidden)
      kind: Secret
      metadata:
        name: pull
        namespace: bakery
    policy: tenants
    rule: pull-secret
    status: pass
    type: generate
  - message: mutated ConfigMap/tenants in namespace depot
    patchedTarget:
      apiVersion: v1
      data:
        newest: bakery
      kind: ConfigMap
      metadata:
        name: tenants
        namespace: depot
    policy: tenants
    rule: enrol
    status: pass
    type: mutateExisting
summary:
  error: 0
  fail: 1
  pass: 3
  skip: 1
  warn: 0
version: 1
