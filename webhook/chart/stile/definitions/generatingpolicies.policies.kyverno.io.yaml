apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: generatingpolicies.policies.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: policies.kyverno.io
  scope: Cluster
  names:
    kind: GeneratingPolicy
    plural: generatingpolicies
    singular: generatingpolicy
    shortNames: [gpol]
    categories: [kyverno]
  versions:
    - name: v1
      served: true
      storage: false
      subresources: {status: {}}
      additionalPrinterColumns: &columns
        - {name: Ready, type: string, jsonPath: '.status.conditionStatus.ready'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      schema: &schema
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true, required: [generate]}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: *columns
      schema: *schema
    - name: v1alpha1
      served: true
      storage: false
      subresources: {status: {}}
      additionalPrinterColumns: *columns
      schema: *schema
