apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cleanuppolicies.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: kyverno.io
  scope: Namespaced
  names:
    kind: CleanupPolicy
    plural: cleanuppolicies
    singular: cleanuppolicy
    shortNames: [cleanpol]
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
---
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpolicies.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: kyverno.io
  scope: Cluster
  names:
    kind: ClusterPolicy
    plural: clusterpolicies
    singular: clusterpolicy
    shortNames: [cpol]
    categories: [kyverno]
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: &columns
        - {name: Admission, type: boolean, jsonPath: '.spec.admission'}
        - {name: Background, type: boolean, jsonPath: '.spec.background'}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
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
                admission: {type: boolean, default: true}
                background: {type: boolean, default: true}
                emitWarning: {type: boolean, default: false}
                validationFailureAction: {type: string, default: Audit}
                rules:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      context:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            globalReference:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              required: [name]
                              properties:
                                name: {type: string}
    - name: v2beta1
      served: true
      storage: false
      subresources: {status: {}}
      additionalPrinterColumns: *columns
      schema: *schema
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpolicyreports.wgpolicyk8s.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: wgpolicyk8s.io
  scope: Cluster
  names:
    kind: ClusterPolicyReport
    plural: clusterpolicyreports
    singular: clusterpolicyreport
    shortNames: [cpolr]
  versions:
    - name: v1alpha2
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deletingpolicies.policies.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: policies.kyverno.io
  scope: Cluster
  names:
    kind: DeletingPolicy
    plural: deletingpolicies
    singular: deletingpolicy
    shortNames: [dpol]
    categories: [kyverno]
  versions:
    - name: v1
      served: true
      storage: false
      subresources: {status: {}}
      additionalPrinterColumns: &columns
        - {name: Schedule, type: string, jsonPath: '.spec.schedule'}
        - {name: Ready, type: string, jsonPath: '.status.conditionStatus.ready'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      schema: &schema
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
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
---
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
---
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mutatingpolicies.policies.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: policies.kyverno.io
  scope: Cluster
  names:
    kind: MutatingPolicy
    plural: mutatingpolicies
    singular: mutatingpolicy
    shortNames: [mpol]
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
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespaceddeletingpolicies.policies.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: policies.kyverno.io
  scope: Namespaced
  names:
    kind: NamespacedDeletingPolicy
    plural: namespaceddeletingpolicies
    singular: namespaceddeletingpolicy
    shortNames: [ndpol]
    categories: [kyverno]
  versions:
    - name: v1
      served: true
      storage: false
      subresources: {status: {}}
      additionalPrinterColumns: &columns
        - {name: Schedule, type: string, jsonPath: '.spec.schedule'}
        - {name: Ready, type: string, jsonPath: '.status.conditionStatus.ready'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      schema: &schema
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: *columns
      schema: *schema
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespacedgeneratingpolicies.policies.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: policies.kyverno.io
  scope: Namespaced
  names:
    kind: NamespacedGeneratingPolicy
    plural: namespacedgeneratingpolicies
    singular: namespacedgeneratingpolicy
    shortNames: [ngpol]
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespacedmutatingpolicies.policies.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: policies.kyverno.io
  scope: Namespaced
  names:
    kind: NamespacedMutatingPolicy
    plural: namespacedmutatingpolicies
    singular: namespacedmutatingpolicy
    shortNames: [nmpol]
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
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: *columns
      schema: *schema
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespacedvalidatingpolicies.policies.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: policies.kyverno.io
  scope: Namespaced
  names:
    kind: NamespacedValidatingPolicy
    plural: namespacedvalidatingpolicies
    singular: namespacedvalidatingpolicy
    shortNames: [nvpol]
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policies.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: kyverno.io
  scope: Namespaced
  names:
    kind: Policy
    plural: policies
    singular: policy
    shortNames: [pol]
    categories: [kyverno]
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: &columns
        - {name: Admission, type: boolean, jsonPath: '.spec.admission'}
        - {name: Background, type: boolean, jsonPath: '.spec.background'}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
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
                admission: {type: boolean, default: true}
                background: {type: boolean, default: true}
                emitWarning: {type: boolean, default: false}
                validationFailureAction: {type: string, default: Audit}
                rules:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      context:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            globalReference:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              required: [name]
                              properties:
                                name: {type: string}
    - name: v2beta1
      served: true
      storage: false
      subresources: {status: {}}
      additionalPrinterColumns: *columns
      schema: *schema
---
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
---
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyreports.wgpolicyk8s.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: wgpolicyk8s.io
  scope: Namespaced
  names:
    kind: PolicyReport
    plural: policyreports
    singular: policyreport
    shortNames: [polr]
  versions:
    - name: v1alpha2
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: validatingpolicies.policies.kyverno.io
  annotations:
    stile-policy.io/crd-version: "1"
    helm.sh/resource-policy: keep
spec:
  group: policies.kyverno.io
  scope: Cluster
  names:
    kind: ValidatingPolicy
    plural: validatingpolicies
    singular: validatingpolicy
    shortNames: [vpol]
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
    - name: v1alpha1
      served: true
      storage: false
      subresources: {status: {}}
      additionalPrinterColumns: *columns
      schema: *schema
