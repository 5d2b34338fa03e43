# Pod Security Standards, baseline: SELinux.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: baseline-selinux
spec:
  validationFailureAction: Enforce
  rules:
    - name: container-types-only
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: SELinux options may set a container type, and no user or role.
        pattern:
          spec:
            =(securityContext): &context
              =(seLinuxOptions):
                =(type): container_t | container_init_t | container_kvm_t | container_engine_t
                X(user): "null"
                X(role): "null"
            containers: &containers
              - =(securityContext): *context
            =(initContainers): *containers
            =(ephemeralContainers): *containers
