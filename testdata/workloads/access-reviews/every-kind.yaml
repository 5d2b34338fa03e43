# A wildcard is the widest registration that a policy can ask for.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: every-kind
spec:
  validationFailureAction: Enforce
  background: false
  rules:
    - name: not-quarantined
      match:
        any:
          - resources:
              kinds: ["*"]
      validate:
        message: A quarantined object cannot be written.
        pattern:
          =(metadata):
            =(labels):
              X(example.com/quarantined): "null"
