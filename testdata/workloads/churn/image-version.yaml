# The churn Jobs pass this.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: image-version
spec:
  validationFailureAction: Enforce
  rules:
    - name: has-version
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: An image names a version.
        pattern:
          spec:
            containers:
              - image: "*:?* & !*:latest"
