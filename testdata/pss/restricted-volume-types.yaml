# Pod Security Standards, restricted: Volume Types.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: restricted-volume-types
spec:
  validationFailureAction: Enforce
  rules:
    - name: known-volume-types
      match:
        any:
          - resources:
              kinds: [Pod]
              operations: [CREATE, UPDATE]
      validate:
        message: A volume must be of a type that gives no access to the node or its network.
        foreach:
          - list: request.object.spec.volumes[]
            deny:
              conditions:
                any:
                  - key: "{{ keys(element) }}"
                    operator: AnyNotIn
                    value: [name, configMap, csi, downwardAPI, emptyDir, ephemeral, image, persistentVolumeClaim, projected, secret]
