apiVersion: openreports.io/v1alpha1
kind: ClusterReport
metadata:
  name: merged
results:
- category: Supply chain
  message: 'validation error: Use the depot''s registry. rule known failed at path
    /spec/containers/1/image/'
  policy: registries
  properties:
    process: background scan
  resources:
  - apiVersion: v1
    kind: Pod
    name: stray
    namespace: default
  result: fail
  rule: known
  scored: true
  severity: high
  source: kyverno
  timestamp:
    nanos: 0
    seconds: 1
- category: Supply chain
  message: preconditions not met
  policy: registries
  properties:
    process: background scan
  resources:
  - apiVersion: v1
    kind: Pod
    name: trial
    namespace: default
  result: skip
  rule: known
  scored: true
  severity: high
  source: kyverno
  timestamp:
    nanos: 0
    seconds: 1
- message: mutated Namespace/bakery
  policy: tenants
  properties:
    process: background scan
  resources:
  - apiVersion: v1
    kind: Namespace
    name: bakery
  result: pass
  rule: label
  scored: true
  source: kyverno
  timestamp:
    nanos: 0
    seconds: 1
- policy: tenants
  properties:
    process: background scan
  resources:
  - apiVersion: v1
    kind: Namespace
    name: bakery
  result: pass
  rule: pull-secret
  scored: true
  source: kyverno
  timestamp:
    nanos: 0
    seconds: 1
- message: mutated ConfigMap/tenants in namespace depot
  policy: tenants
  properties:
    process: background scan
  resources:
  - apiVersion: v1
    kind: Namespace
    name: bakery
  result: pass
  rule: enrol
  scored: true
  source: kyverno
  timestamp:
    nanos: 0
    seconds: 1
source: ""
summary:
  error: 0
  fail: 1
  pass: 3
  skip: 1
  warn: 0
