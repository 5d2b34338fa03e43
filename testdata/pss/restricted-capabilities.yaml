# Pod Security Standards, restricted: Capabilities.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: restricted-capabilities
spec:
  validationFailureAction: Enforce
  rules:
    - name: drop-all
      match:
        any:
          - resources:
              kinds: [Pod]
              operations: [CREATE, UPDATE]
      validate:
        message: Every container must drop ALL capabilities.
        foreach:
          - list: request.object.spec.[containers, initContainers, ephemeralContainers][]
            deny:
              conditions:
                any:
                  - key: "{{ contains(element.securityContext.capabilities.drop || `[]`, 'ALL') }}"
                    operator: Equals
                    value: false
    - name: add-only-bind
      match:
        any:
          - resources:
              kinds: [Pod]
              operations: [CREATE, UPDATE]
      validate:
        message: A container may add back only NET_BIND_SERVICE.
        foreach:
          - list: request.object.spec.[containers, initContainers, ephemeralContainers][]
            deny:
              conditions:
                any:
                  - key: "{{ element.securityContext.capabilities.add || `[]` }}"
                    operator: AnyNotIn
                    value: [NET_BIND_SERVICE]
