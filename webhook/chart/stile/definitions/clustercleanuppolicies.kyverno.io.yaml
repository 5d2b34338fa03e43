apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustercleanuppolicies.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: kyverno.io
  scope: Cluster
  names:
    kind: ClusterCleanupPolicy
    plural: clustercleanuppolicies
    singular: clustercleanuppolicy
    shortNames: [ccleanpol]
    categories: [kyverno]
  versions:
    - name: v2
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: &columns
        - {name: Schedule, type: string, jsonPath: '.spec.schedule'}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Last run, type: date, jsonPath: '.status.lastExecutionTime'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      schema: &schema
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v2beta1
      served: true
      storage: false
      subresources: {status: {}}
      additionalPrinterColumns: *columns
      schema: *schema
