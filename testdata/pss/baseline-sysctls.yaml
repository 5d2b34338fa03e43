# Pod Security Standards, baseline: Sysctls.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: baseline-sysctls
spec:
  validationFailureAction: Enforce
  rules:
    - name: safe-sysctls-only
      match:
        any:
          - resources:
              kinds: [Pod]
              operations: [CREATE, UPDATE]
      validate:
        message: A Pod may set only the sysctls that are isolated from other Pods.
        deny:
          conditions:
            any:
              - key: "{{ request.object.spec.securityContext.sysctls[].name || `[]` }}"
                operator: AnyNotIn
                value:
                  - kernel.shm_rmid_forced
                  - net.ipv4.ip_local_port_range
                  - net.ipv4.ip_local_reserved_ports
                  - net.ipv4.ip_unprivileged_port_start
                  - net.ipv4.ping_group_range
                  - net.ipv4.tcp_fin_timeout
                  - net.ipv4.tcp_keepalive_intvl
                  - net.ipv4.tcp_keepalive_probes
                  - net.ipv4.tcp_keepalive_time
                  - net.ipv4.tcp_rmem
                  - net.ipv4.tcp_syncookies
                  - net.ipv4.tcp_wmem
