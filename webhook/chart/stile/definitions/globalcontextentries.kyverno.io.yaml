apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: globalcontextentries.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: kyverno.io
  scope: Cluster
  names:
    kind: GlobalContextEntry
    plural: globalcontextentries
    singular: globalcontextentry
    shortNames: [gctxentry]
    categories: [kyverno]
  versions:
    - name: v2beta1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: &columns
        - {name: Resource, type: string, jsonPath: '.spec.kubernetesResource.resource'}
        - {name: Refresh interval, type: string, jsonPath: '.spec.apiCall.refreshInterval'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      schema: &schema
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                apiCall:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    method: {type: string, default: GET}
                    refreshInterval: {type: string, default: 10m}
                    retryLimit: {type: integer, default: 3}
    - name: v2
      served: true
      storage: false
      subresources: {status: {}}
      additionalPrinterColumns: *columns
      schema: *schema
    - name: v2alpha1
      served: true
      storage: false
      subresources: {status: {}}
      additionalPrinterColumns: *columns
      schema: *schema
