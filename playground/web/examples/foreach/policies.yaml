# Try it: change port 80 to 8080.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: high-ports
spec:
  rules:
  - name: above-1023
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Listen on a port above 1023.
      foreach:
      - list: request.object.spec.[containers, initContainers][].ports[]
        deny:
          conditions:
            all:
            - key: "{{ element.containerPort }}"
              operator: LessThan
              value: 1024
