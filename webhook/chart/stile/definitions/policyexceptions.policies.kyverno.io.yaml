apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyexceptions.policies.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: policies.kyverno.io
  scope: Namespaced
  names:
    kind: PolicyException
    plural: policyexceptions
    singular: policyexception
  versions:
    - name: v1
      served: true
      storage: false
      additionalPrinterColumns: &columns
        - {name: Policy, type: string, jsonPath: '.spec.policyRefs[0].name'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      schema: &schema
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v1beta1
      served: true
      storage: true
      additionalPrinterColumns: *columns
      schema: *schema
    - name: v1alpha1
      served: true
      storage: false
      additionalPrinterColumns: *columns
      schema: *schema
