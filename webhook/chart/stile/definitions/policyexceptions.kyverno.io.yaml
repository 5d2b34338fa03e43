apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyexceptions.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: kyverno.io
  scope: Namespaced
  names:
    kind: PolicyException
    plural: policyexceptions
    singular: policyexception
    shortNames: [polex]
    categories: [kyverno]
  versions:
    - name: v2
      served: true
      storage: true
      additionalPrinterColumns: &columns
        - {name: Policy, type: string, jsonPath: '.spec.exceptions[0].policyName'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      schema: &schema
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [exceptions, match]
    - name: v2beta1
      served: true
      storage: false
      additionalPrinterColumns: *columns
      schema: *schema
