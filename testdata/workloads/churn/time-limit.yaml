# The churn Jobs fail this, so each one gives rise to an Event.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: time-limit
spec:
  validationFailureAction: Audit
  rules:
    - name: ends-in-an-hour
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: A Pod gives up within an hour.
        pattern:
          spec:
            activeDeadlineSeconds: "<=3600"
