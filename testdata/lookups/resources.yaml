# The Pod "web" is the trigger, and the other objects are what its policies look up.
{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, labels: {role: trigger}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: other, namespace: shop}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {stage: live}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: null}, data: {tier: gold}}
---
{apiVersion: v1, kind: Secret, metadata: {name: registry}, data: {key: c291cmNl}}
---
apiVersion: kyverno.io/v2
kind: GlobalContextEntry
metadata: {name: maps}
spec:
  kubernetesResource: {version: v1, resource: configmaps}
  projections: [{name: names, jmesPath: "[].metadata.name"}]
