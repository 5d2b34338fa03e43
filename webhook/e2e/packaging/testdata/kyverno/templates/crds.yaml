{{- range list "ClusterPolicy clusterpolicies Cluster v1" "Policy policies Namespaced v1" "PolicyException policyexceptions Namespaced v2" "GlobalContextEntry globalcontextentries Cluster v2alpha1" }}
{{- $crd := split " " . }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ $crd._1 }}.kyverno.io
  annotations: {{ toJson $.Values.crds.annotations }}
spec:
  group: kyverno.io
  scope: {{ $crd._2 }}
  names: {kind: {{ $crd._0 }}, plural: {{ $crd._1 }}}
  versions:
    - name: {{ $crd._3 }}
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
{{- end }}
