# Pod Security Standards, restricted: Privilege Escalation.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: restricted-privilege-escalation
spec:
  validationFailureAction: Enforce
  rules:
    - name: no-escalation
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: Every container must set allowPrivilegeEscalation to false.
        pattern:
          spec:
            containers: &containers
              - securityContext:
                  allowPrivilegeEscalation: false
            =(initContainers): *containers
            =(ephemeralContainers): *containers
