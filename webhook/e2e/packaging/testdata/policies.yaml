# Without the chart's pre-delete hook, this stops an uninstall as an unreachable Stile would.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: keep-bindings}
spec:
  background: false
  rules:
    - name: keep
      match: {any: [{resources: {kinds: [ClusterRoleBinding], operations: [DELETE]}}]}
      validate: {failureAction: Enforce, message: bindings stay, deny: {}}
---
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: no-configmaps, namespace: default}
spec:
  background: false
  rules:
    - name: refuse
      match: {any: [{resources: {kinds: [ConfigMap], names: [probe]}}]}
      validate: {failureAction: Enforce, message: the probe is refused, deny: {}}
---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: spare, namespace: default}
spec:
  exceptions: [{policyName: keep-bindings, ruleNames: [keep]}]
  match: {any: [{resources: {kinds: [ClusterRoleBinding], names: [spare]}}]}
---
apiVersion: kyverno.io/v2alpha1
kind: GlobalContextEntry
metadata: {name: namespaces}
spec:
  kubernetesResource: {version: v1, resource: namespaces}
