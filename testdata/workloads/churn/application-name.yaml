# The churn Jobs pass this.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: application-name
spec:
  validationFailureAction: Audit
  rules:
    - name: names-application
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: A Pod names its application.
        pattern:
          metadata:
            labels:
              app.kubernetes.io/name: "?*"
