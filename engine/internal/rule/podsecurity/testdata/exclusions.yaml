# Each case gives a rule, a Pod, perhaps an exception's exclusions, and the findings that remain.
# The kyverno command (1.17.1) gives the same verdict, and the same message where there is one, unless "kyverno" says otherwise.

- name: an image excuses only its own container
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: Privileged Containers, images: ["a:*"]}
  pod:
    spec:
      containers:
        - {name: b, image: "b:1", securityContext: {privileged: true}}
        - {name: a, image: "a:1", securityContext: {privileged: true}}
  findings:
    - privileged /spec/containers/0/securityContext/privileged

- name: an image excuses only the named control
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: Privileged Containers, images: ["a:*"]}
  pod:
    spec:
      containers:
        - {name: a, image: "a:1", securityContext: {privileged: true, procMount: Unmasked}}
  findings:
    - procMount /spec/containers/0/securityContext/procMount

- name: an image is matched as it is written
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: Privileged Containers, images: ["docker.io/*"]}
  pod:
    spec:
      containers:
        - {name: a, image: "a:1", securityContext: {privileged: true}}
  findings:
    - privileged /spec/containers/0/securityContext/privileged

- name: an image covers every kind of container
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: Privileged Containers, images: ["?:1"]}
  pod:
    spec:
      containers:
        - {name: a, image: "a:1", securityContext: {privileged: true}}
      initContainers:
        - {name: b, image: "b:1", securityContext: {privileged: true}}
      ephemeralContainers:
        - {name: c, image: "c:1", securityContext: {privileged: true}}
  findings: []

- name: a field covers one kind of container
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: Privileged Containers, images: ["*"], restrictedField: "spec.containers[*].securityContext.privileged", values: ["true"]}
  pod:
    spec:
      containers:
        - {name: a, image: "a:1", securityContext: {privileged: true}}
      initContainers:
        - {name: b, image: "b:1", securityContext: {privileged: true}}
  findings:
    - privileged /spec/initContainers/0/securityContext/privileged

- name: values need not name what the level allows
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: Capabilities, images: ["*"], restrictedField: "spec.containers[*].securityContext.capabilities.add", values: ["NET_*"]}
  pod:
    spec:
      containers:
        - {name: a, image: "a:1", securityContext: {capabilities: {add: [NET_RAW, CHOWN, NET_ADMIN]}}}
  findings: []

- name: values must cover every forbidden item
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: Capabilities, images: ["*"], restrictedField: "spec.containers[*].securityContext.capabilities.add", values: [NET_RAW]}
  pod:
    spec:
      containers:
        - {name: a, image: "a:1", securityContext: {capabilities: {add: [NET_RAW, CHOWN, NET_ADMIN]}}}
  findings:
    - capabilities_baseline /spec/containers/0/securityContext/capabilities/add
  message: >-
    (Forbidden reason: non-default capabilities, field error list: [spec.containers[0].securityContext.capabilities.add is forbidden, forbidden values found: [NET_ADMIN NET_RAW]])

- name: two exclusions do not pool their values
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: Capabilities, images: ["*"], restrictedField: "spec.containers[*].securityContext.capabilities.add", values: [NET_RAW]}
      - {controlName: Capabilities, images: ["*"], restrictedField: "spec.containers[*].securityContext.capabilities.add", values: [NET_ADMIN]}
  pod:
    spec:
      containers:
        - {name: a, image: "a:1", securityContext: {capabilities: {add: [NET_RAW, CHOWN, NET_ADMIN]}}}
  findings:
    - capabilities_baseline /spec/containers/0/securityContext/capabilities/add

- name: one control covers both levels
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Capabilities, images: ["*"]}
  pod:
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [NET_RAW, CHOWN, NET_ADMIN]}}}
  findings: []

- name: each port is judged alone
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: Host Ports, images: ["*"], restrictedField: "spec.containers[*].ports[*].hostPort", values: ["80"]}
  pod:
    spec:
      containers:
        - {name: a, image: "a:1", ports: [{hostPort: 80}, {hostPort: 81}]}
  findings:
    - hostPorts /spec/containers/0/ports/1/hostPort

- name: a field picks one namespace
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: Host Namespaces, restrictedField: "spec.hostNetwork", values: ["true"]}
  pod:
    spec:
      hostNetwork: true
      hostPID: true
      containers:
        - {name: a, image: "a:1"}
  findings:
    - hostNamespaces /spec/hostPID

- name: a sysctl is named by its value
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: Sysctls, restrictedField: "spec.securityContext.sysctls[*].name", values: ["kernel.*"]}
  pod:
    spec:
      securityContext: {sysctls: [{name: kernel.msgmax, value: "1"}]}
      containers:
        - {name: a, image: "a:1"}
  findings: []

- name: a hostPath is named by its path
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: HostPath Volumes, restrictedField: "spec.volumes[*].hostPath", values: ["/var/*"]}
  pod:
    spec:
      volumes: [{name: e, hostPath: {path: /etc}}, {name: l, hostPath: {path: /var/log}}]
      containers:
        - {name: a, image: "a:1"}
  findings:
    - hostPathVolumes /spec/volumes/0/hostPath

- name: an exclusion given twice excuses no more than once
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: HostPath Volumes, restrictedField: "spec.volumes[*].hostPath", values: ["/var/*"]}
      - {controlName: HostPath Volumes, restrictedField: "spec.volumes[*].hostPath", values: ["/var/*"]}
  pod:
    spec:
      volumes: [{name: e, hostPath: {path: /etc}}, {name: l, hostPath: {path: /var/log}}]
      containers:
        - {name: a, image: "a:1"}
  findings:
    - hostPathVolumes /spec/volumes/0/hostPath
  kyverno: pass

- name: Volume Types does not allow hostPath
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Volume Types}
  pod:
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: l, hostPath: {path: /var/log}}]
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
  findings:
    - hostPathVolumes /spec/volumes/0/hostPath

- name: HostPath Volumes does not allow the volume type
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: HostPath Volumes}
  pod:
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: l, hostPath: {path: /var/log}}]
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
  findings:
    - restrictedVolumes /spec/volumes/0/hostPath

- name: both volume controls allow hostPath
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: HostPath Volumes}
      - {controlName: Volume Types}
  pod:
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: l, hostPath: {path: /var/log}}]
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
  findings: []

- name: a volume type has no value to match
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Volume Types, restrictedField: "spec.volumes[*].nfs", values: [other]}
  pod:
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: v, nfs: {server: s, path: /}}]
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
  findings: []

- name: an unset allowPrivilegeEscalation is not true
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Privilege Escalation, images: ["*"], restrictedField: "spec.containers[*].securityContext.allowPrivilegeEscalation", values: ["true"]}
  pod:
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - {name: a, image: "a:1", securityContext: {capabilities: {drop: [ALL]}}}
  findings:
    - allowPrivilegeEscalation /spec/containers/0/securityContext/allowPrivilegeEscalation

- name: an unset allowPrivilegeEscalation is nil
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Privilege Escalation, images: ["*"], restrictedField: "spec.containers[*].securityContext.allowPrivilegeEscalation", values: [nil]}
  pod:
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - {name: a, image: "a:1", securityContext: {capabilities: {drop: [ALL]}}}
  findings: []

- name: a missing securityContext has no value to match
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Privilege Escalation, images: ["*"], restrictedField: "spec.containers[*].securityContext.allowPrivilegeEscalation", values: ["true"]}
      - {controlName: Capabilities, images: ["*"]}
  pod:
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - {name: a, image: "a:1"}
  findings: []

- name: images do not excuse the Pod
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: SELinux, images: ["*"]}
  pod:
    spec:
      securityContext: {seLinuxOptions: {type: spc_t}}
      containers:
        - {name: a, image: "a:1", securityContext: {seLinuxOptions: {type: spc_t}}}
  findings:
    - seLinuxOptions /spec/securityContext/seLinuxOptions/type

- name: no images do not excuse a container
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: SELinux}
  pod:
    spec:
      securityContext: {seLinuxOptions: {type: spc_t}}
      containers:
        - {name: a, image: "a:1", securityContext: {seLinuxOptions: {type: spc_t}}}
  findings:
    - seLinuxOptions /spec/containers/0/securityContext/seLinuxOptions/type

- name: no images excuse one container that lacks a default
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Running as Non-root}
  pod:
    spec:
      securityContext: {seccompProfile: {type: RuntimeDefault}}
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
  findings: []

- name: no images do not excuse a second container
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Running as Non-root}
  pod:
    spec:
      securityContext: {seccompProfile: {type: RuntimeDefault}}
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
        - {name: b, image: "b:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
  findings:
    - runAsNonRoot /spec/containers/1/securityContext/runAsNonRoot

- name: no images do not excuse an init container
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Running as Non-root}
  pod:
    spec:
      securityContext: {seccompProfile: {type: RuntimeDefault}}
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true}}
      initContainers:
        - {name: b, image: "b:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
  findings:
    - runAsNonRoot /spec/initContainers/0/securityContext/runAsNonRoot

- name: no images excuse one root container that lacks a default
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Running as Non-root}
  pod:
    spec:
      securityContext: {seccompProfile: {type: RuntimeDefault}}
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: false}}
  findings: []

- name: no images do not excuse a container that overrides a good default
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Running as Non-root}
  pod:
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: false}}
  findings:
    - runAsNonRoot /spec/containers/0/securityContext/runAsNonRoot

- name: the Pod's field does not excuse a container
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Running as Non-root, restrictedField: "spec.securityContext.runAsNonRoot", values: ["false"]}
  pod:
    spec:
      securityContext: {runAsNonRoot: false, seccompProfile: {type: RuntimeDefault}}
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
  findings:
    - runAsNonRoot /spec/containers/0/securityContext/runAsNonRoot

- name: no images excuse one missing seccomp profile
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Seccomp}
  pod:
    spec:
      securityContext: {runAsNonRoot: true}
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
  findings: []

- name: no images do not excuse an unconfined container
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Seccomp}
  pod:
    spec:
      securityContext: {runAsNonRoot: true}
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: Unconfined}}}
  findings:
    - seccompProfile_baseline /spec/containers/0/securityContext/seccompProfile/type

- name: an excused seccomp profile hides a missing one
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Seccomp, images: ["a:*"]}
  pod:
    spec:
      securityContext: {runAsNonRoot: true}
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: Unconfined}}}
        - {name: b, image: "b:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
  findings: []

- name: user 0 is a value
  rule:
    level: restricted
    version: latest
    exclude:
      - {controlName: Running as Non-root user, images: ["*"], restrictedField: "spec.containers[*].securityContext.runAsUser", values: ["0"]}
  pod:
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - {name: a, image: "a:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsUser: 0}}
  findings: []

- name: a star stands for the digits in an annotation
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: AppArmor, restrictedField: "metadata.annotations[container.apparmor.security.beta.kubernetes.io/web*]", values: [unconfined]}
  pod:
    metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/web12: unconfined}}
    spec:
      containers:
        - {name: web12, image: "web12:1"}
  findings: []

- name: a star stands for nothing else
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: AppArmor, restrictedField: "metadata.annotations[container.apparmor.security.beta.kubernetes.io/*]", values: [unconfined]}
  pod:
    metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/web12: unconfined}}
    spec:
      containers:
        - {name: web12, image: "web12:1"}
  findings:
    - appArmorProfile /metadata/annotations/container.apparmor.security.beta.kubernetes.io~1web12
  message: >-
    (Forbidden reason: forbidden AppArmor profile, field error list: [metadata.annotations[container.apparmor.security.beta.kubernetes.io/web12] is forbidden, forbidden values found: unconfined])
  kyverno: fail, but its message puts spec.template before metadata even for a Pod

- name: images do not excuse an annotation
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: AppArmor, images: ["*"]}
  pod:
    metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/web12: unconfined}}
    spec:
      containers:
        - {name: web12, image: "web12:1"}
  findings:
    - appArmorProfile /metadata/annotations/container.apparmor.security.beta.kubernetes.io~1web12

- name: an exception excuses what the rule leaves
  rule:
    level: baseline
    version: latest
    exclude:
      - {controlName: Host Namespaces}
  exception: [{controlName: Privileged Containers, images: ["a:1"]}]
  pod:
    spec:
      hostPID: true
      containers:
        - {name: a, image: "a:1", securityContext: {privileged: true}}
  findings: []

- name: an exception excuses no more than it names
  rule:
    level: baseline
    version: latest
  exception: [{controlName: Privileged Containers, images: ["a:1"]}]
  pod:
    spec:
      hostPID: true
      containers:
        - {name: a, image: "a:1", securityContext: {privileged: true}}
  findings:
    - hostNamespaces /spec/hostPID

- name: a message names overridden checks too
  rule:
    level: restricted
    version: latest
  pod:
    spec:
      volumes: [{name: l, hostPath: {path: /var/log}}]
      containers:
        - {name: a, image: "a:1", securityContext: {capabilities: {drop: [KILL]}, appArmorProfile: {type: Unconfined}}}
        - {name: b, image: "b:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, appArmorProfile: {}}}
  findings:
    - allowPrivilegeEscalation /spec/containers/0/securityContext/allowPrivilegeEscalation
    - appArmorProfile /spec/containers/0/securityContext/appArmorProfile/type
    - appArmorProfile /spec/containers/1/securityContext/appArmorProfile/type
    - capabilities_restricted /spec/containers/0/securityContext/capabilities/drop
    - restrictedVolumes /spec/volumes/0/hostPath
    - runAsNonRoot /spec/containers/0/securityContext/runAsNonRoot
    - runAsNonRoot /spec/containers/1/securityContext/runAsNonRoot
    - seccompProfile_restricted /spec/containers/0/securityContext/seccompProfile/type
    - seccompProfile_restricted /spec/containers/1/securityContext/seccompProfile/type
  message: >-
    (Forbidden reason: allowPrivilegeEscalation != false, field error list:
    [spec.containers[0].securityContext.allowPrivilegeEscalation is forbidden, forbidden values found: nil])(Forbidden
    reason: forbidden AppArmor profiles, field error list:
    [spec.containers[0].securityContext.appArmorProfile.type is forbidden, forbidden values found: Unconfined,
    spec.containers[1].securityContext.appArmorProfile.type: Forbidden])(Forbidden
    reason: unrestricted capabilities, field error list:
    [spec.containers[0].securityContext.capabilities.drop is forbidden, forbidden values found: [KILL]])(Forbidden
    reason: hostPath volumes, field error list:
    [spec.volumes[0].hostPath is forbidden, forbidden values found: /var/log])(Forbidden
    reason: restricted volume types, field error list: [spec.volumes[0].hostPath: Forbidden])(Forbidden
    reason: runAsNonRoot != true, field error list: [spec.containers[0].securityContext.runAsNonRoot: Required value,
    spec.containers[1].securityContext.runAsNonRoot: Required value])(Forbidden
    reason: seccompProfile, field error list: [spec.containers[0].securityContext.seccompProfile.type: Required value,
    spec.containers[1].securityContext.seccompProfile.type: Required value])
