apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: conditions
policies: [policies.yaml]
resources: [resources.yaml]
results:
- policy: conditions
  rule: range
  kind: Service
  resources: [quay, buoy]
  result: pass
- policy: conditions
  rule: range
  kind: Service
  resources: [ferry]
  result: fail
- policy: conditions
  rule: duration
  kind: Service
  resources: [quay]
  result: pass
- policy: conditions
  rule: duration
  kind: Service
  resources: [ferry]
  result: fail
- policy: conditions
  rule: duration
  kind: Service
  resources: [buoy]
  result: skip
- policy: conditions
  rule: missing-key
  kind: Service
  resources: [quay]
  result: pass
- policy: conditions
  rule: missing-key
  kind: Service
  resources: [ferry]
  result: fail
- policy: conditions
  rule: missing-key
  kind: Service
  resources: [buoy]
  result: error
- policy: conditions
  rule: missing-key-in-a-message
  kind: Service
  resources: [quay]
  result: fail
- policy: conditions
  rule: missing-key-in-a-message
  kind: Service
  resources: [buoy]
  result: pass
- policy: conditions
  rule: nested-variable
  kind: Service
  resources: [quay, buoy]
  result: pass
- policy: conditions
  rule: nested-variable
  kind: Service
  resources: [ferry]
  result: fail
- policy: conditions
  rule: functions
  kind: Service
  resources: [quay]
  result: pass
- policy: conditions
  rule: functions
  kind: Service
  resources: [ferry]
  result: fail
