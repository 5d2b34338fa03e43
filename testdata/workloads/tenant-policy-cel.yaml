# The tenant policy's validation, in CEL. Copies differ in the namespace and the id 54005.
apiVersion: policies.kyverno.io/v1
kind: NamespacedValidatingPolicy
metadata:
  name: tenant-pod-policy
  namespace: tenant-0
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  variables:
  - name: containers
    expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
  validations:
  - expression: >-
      object.spec.?securityContext.?runAsUser.orValue(0) == 54005 &&
      object.spec.?securityContext.?runAsGroup.orValue(0) == 54005 &&
      object.spec.?securityContext.?fsGroup.orValue(0) == 54005
    message: A Pod must run as the user and group 54005.
  - expression: variables.containers.all(c, c.?securityContext.?runAsUser.orValue(54005) == 54005)
    message: A container must not choose another user.
  - expression: variables.containers.all(c, !c.?securityContext.?privileged.orValue(false))
    message: A container must not be privileged.
  - expression: "!object.spec.?hostIPC.orValue(false) && !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false)"
    message: A Pod must not share the host's namespaces.
