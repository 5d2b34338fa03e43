# Pod Security Standards, baseline: Host Probes and Lifecycle Hooks.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: baseline-host-probes
spec:
  validationFailureAction: Enforce
  rules:
    - name: no-probe-host
      match:
        any:
          - resources:
              kinds: [Pod]
              operations: [CREATE, UPDATE]
      validate:
        message: A probe or lifecycle hook must not name a host.
        deny:
          conditions:
            any:
              - key: "{{ request.object.spec.[containers, initContainers, ephemeralContainers][].[livenessProbe, readinessProbe, startupProbe, lifecycle.postStart, lifecycle.preStop][].[httpGet.host, tcpSocket.host][] | [?@] | length(@) }}"
                operator: GreaterThan
                value: 0
