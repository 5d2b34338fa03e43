# Try it: remove one of the claims from the look-ups.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: claim-budget
  annotations:
    stile-policy.io/lint-ignore: lookup-per-request
spec:
  rules:
  - name: two-per-namespace
    match:
      any:
      - resources:
          kinds: [PersistentVolumeClaim]
          operations: [CREATE]
    context:
    - name: claims
      apiCall:
        urlPath: /api/v1/namespaces/{{ request.namespace }}/persistentvolumeclaims
        jmesPath: length(items)
    validate:
      failureAction: Enforce
      message: "This namespace has {{ claims }} claims already."
      deny:
        conditions:
          all:
          - key: "{{ claims }}"
            operator: GreaterThanOrEquals
            value: 2
