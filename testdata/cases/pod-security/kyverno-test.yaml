apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: pod-security
policies: [policies.yaml]
resources: [resources.yaml]
results:
- policy: standards
  rule: baseline
  kind: Pod
  resources: [hardened, plain]
  result: pass
- policy: standards
  rule: baseline
  kind: Pod
  resources: [gateway, stowaway]
  result: fail
- policy: standards
  rule: restricted
  kind: Pod
  resources: [hardened]
  result: pass
- policy: standards
  rule: restricted
  kind: Pod
  resources: [plain]
  result: fail
- policy: standards
  rule: ports-for-gateways
  kind: Pod
  resources: [gateway]
  result: pass
- policy: standards
  rule: ports-for-gateways
  kind: Pod
  resources: [stowaway]
  result: fail
