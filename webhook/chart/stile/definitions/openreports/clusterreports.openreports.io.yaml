apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterreports.openreports.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: openreports.io
  scope: Cluster
  names:
    kind: ClusterReport
    plural: clusterreports
    singular: clusterreport
    shortNames: [creps]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Kind, type: string, jsonPath: '.scope.kind'}
        - {name: Name, type: string, jsonPath: '.scope.name'}
        - {name: Pass, type: integer, jsonPath: '.summary.pass'}
        - {name: Fail, type: integer, jsonPath: '.summary.fail'}
        - {name: Warn, type: integer, jsonPath: '.summary.warn'}
        - {name: Error, type: integer, jsonPath: '.summary.error'}
        - {name: Skip, type: integer, jsonPath: '.summary.skip'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      schema:
        openAPIV3Schema:
          type: object
          # Other tools write reports too, with fields that Stile does not.
          x-kubernetes-preserve-unknown-fields: true
