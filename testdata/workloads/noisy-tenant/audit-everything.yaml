# Every kind, with the longest timeout that a webhook may have.
apiVersion: kyverno.io/v1
kind: Policy
metadata:
  name: audit-everything
  namespace: tenant-1
spec:
  background: false
  webhookConfiguration:
    timeoutSeconds: 30
  rules:
  - name: owner
    match:
      any:
      - resources:
          kinds: ["*"]
    validate:
      failureAction: Audit
      message: Everything needs an owner.
      pattern:
        metadata:
          labels:
            owner: "?*"
