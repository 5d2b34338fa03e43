# Try it: change the replicas of the review's object from 20 to
# 6.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: gentle-scaling
spec:
  background: false  # a background scan has no user
  rules:
  - name: at-most-double
    match:
      any:
      - resources:
          kinds: [Deployment]
          operations: [UPDATE]
    validate:
      failureAction: Enforce
      allowExistingViolations: false
      message: "{{ request.userInfo.username }} may at most double the replicas."
      deny:
        conditions:
          all:
          - key: "{{ request.object.spec.replicas }}"
            operator: GreaterThan
            value: "{{ multiply(request.oldObject.spec.replicas, `2`) }}"
