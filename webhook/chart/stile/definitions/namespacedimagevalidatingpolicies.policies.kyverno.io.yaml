apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespacedimagevalidatingpolicies.policies.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: policies.kyverno.io
  scope: Namespaced
  names:
    kind: NamespacedImageValidatingPolicy
    plural: namespacedimagevalidatingpolicies
    singular: namespacedimagevalidatingpolicy
    shortNames: [nivpol]
    categories: [kyverno]
  versions:
    - name: v1
      served: true
      storage: false
      subresources: {status: {}}
      additionalPrinterColumns: &columns
        - {name: Actions, type: string, jsonPath: '.spec.validationActions'}
        - {name: Ready, type: string, jsonPath: '.status.conditionStatus.ready'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      schema: &schema
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                validationActions: {type: array, items: {type: string, enum: [Deny, Audit, Warn]}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: *columns
      schema: *schema
