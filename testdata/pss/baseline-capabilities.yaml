# Pod Security Standards, baseline: Capabilities.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: baseline-capabilities
spec:
  validationFailureAction: Enforce
  rules:
    - name: add-only-defaults
      match:
        any:
          - resources:
              kinds: [Pod]
              operations: [CREATE, UPDATE]
      validate:
        message: A container may add only the capabilities that runtimes give by default.
        deny:
          conditions:
            any:
              - key: "{{ request.object.spec.[containers, initContainers, ephemeralContainers][].securityContext.capabilities.add[] }}"
                operator: AnyNotIn
                value: [AUDIT_WRITE, CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, MKNOD, NET_BIND_SERVICE, SETFCAP, SETGID, SETPCAP, SETUID, SYS_CHROOT]
