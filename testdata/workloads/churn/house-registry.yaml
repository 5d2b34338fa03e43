# The churn Jobs pass this.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: house-registry
spec:
  validationFailureAction: Enforce
  rules:
    - name: from-house-registry
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: An image comes from registry.example.com.
        pattern:
          spec:
            containers:
              - image: registry.example.com/*
