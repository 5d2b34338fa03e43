# Try it: change +(memory) to memory, and the patch overwrites
# the oven's own request.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: default-requests
  annotations:
    stile-policy.io/lint-ignore: missed-containers
spec:
  rules:
  - name: add-requests
    match:
      any:
      - resources:
          kinds: [Pod]
    mutate:
      patchStrategicMerge:
        spec:
          containers:
          - (name): "*"
            resources:
              requests:
                +(cpu): 50m
                +(memory): 64Mi
