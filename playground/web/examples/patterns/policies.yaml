# Try it: lower the cache's memory to 512Mi, or rename its
# container so that the condition no longer picks it.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: small-caches
  annotations:
    stile-policy.io/lint-ignore: missed-containers
spec:
  rules:
  - name: cap-cache-memory
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: A cache gets at most 1Gi, and no Pod picks its node.
      pattern:
        spec:
          X(nodeName): "null"      # must be absent
          =(hostNetwork): false    # checked if present
          containers:
          - (name): "cache*"       # only these containers
            resources:
              limits:
                memory: "<=1Gi"
