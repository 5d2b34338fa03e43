# Differs from the other tenant's only in constants, so `stile consolidate` merges the two.
apiVersion: kyverno.io/v1
kind: Policy
metadata:
  name: own-images
  namespace: shop
spec:
  rules:
    - name: from-own-repository
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        failureAction: Enforce
        message: An image must come from the tenant's repository.
        pattern:
          spec:
            containers: &own
              - image: registry.example.com/shop/*
            =(initContainers): *own
            =(ephemeralContainers): *own
