# The churn Jobs fail this, so each one gives rise to an Event.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-api-token
spec:
  validationFailureAction: Audit
  rules:
    - name: declines-token
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: A Pod declines the token of its ServiceAccount.
        pattern:
          spec:
            automountServiceAccountToken: false
