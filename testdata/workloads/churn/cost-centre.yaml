# The churn Jobs fail this, so each one gives rise to an Event.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: cost-centre
spec:
  validationFailureAction: Audit
  rules:
    - name: names-cost-centre
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: A Pod names who pays for it.
        pattern:
          metadata:
            labels:
              example.com/cost-centre: "?*"
