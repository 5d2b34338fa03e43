# Pod Security Standards, baseline: AppArmor.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: baseline-apparmor
spec:
  validationFailureAction: Enforce
  rules:
    - name: confined-by-field
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: An AppArmor profile must be RuntimeDefault or Localhost.
        pattern:
          spec:
            =(securityContext): &context
              =(appArmorProfile):
                type: RuntimeDefault | Localhost
            containers: &containers
              - =(securityContext): *context
            =(initContainers): *containers
            =(ephemeralContainers): *containers
    - name: confined-by-annotation
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: An AppArmor annotation must be runtime/default or name a localhost profile.
        pattern:
          =(metadata):
            =(annotations):
              =(container.apparmor.security.beta.kubernetes.io/*): runtime/default | localhost/*
