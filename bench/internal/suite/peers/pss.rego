# The Pod Security policies of the PSS workload, as an admission webhook. Each
# `deny` rule stands for one Kyverno rule. OPA answers a POST to / with `main`.
package system

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": response,
}

response := {"uid": input.request.uid, "allowed": true} if {
	count(deny) == 0
} else := {
	"uid": input.request.uid,
	"allowed": false,
	"status": {"code": 403, "message": concat("; ", deny)},
}

pod := input.request.object if input.request.kind.kind == "Pod"

spec := pod.spec

containers := [container |
	some list in ["containers", "initContainers", "ephemeralContainers"]
	container := spec[list][_]
]

container_contexts := [object.get(container, "securityContext", {}) | some container in containers]

contexts := array.concat([object.get(spec, "securityContext", {})], container_contexts)

added_capabilities := {capability | capability := container_contexts[_].capabilities.add[_]}

host_ports := {port | port := containers[_].ports[_].hostPort; port != 0}

seccomp_types := {"RuntimeDefault", "Localhost"}

# Baseline

deny contains "a capability beyond the default set is added" if {
	some capability in added_capabilities
	not capability in {
		"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
		"NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
	}
}

deny contains "a host namespace is shared" if {
	some field in ["hostPID", "hostIPC", "hostNetwork"]
	spec[field]
}

deny contains "a volume is a host path" if spec.volumes[_].hostPath

deny contains "a host port is used" if count(host_ports) > 0

deny contains "a host port is outside 5000 to 6000" if {
	some port in host_ports
	abs(port - 5500) > 500
}

deny contains "a container is a host process" if container_contexts[_].windowsOptions.hostProcess

deny contains "a container is privileged" if container_contexts[_].privileged

deny contains "/proc is unmasked" if container_contexts[_].procMount != "Default"

deny contains "the SELinux type is not allowed" if {
	type := contexts[_].seLinuxOptions.type
	not type in {"container_t", "container_init_t", "container_kvm_t"}
}

deny contains "an SELinux user or role is set" if {
	options := contexts[_].seLinuxOptions
	some field in ["user", "role"]
	options[field]
}

deny contains "the AppArmor profile is not allowed" if {
	some key, profile in pod.metadata.annotations
	startswith(key, "container.apparmor.security.beta.kubernetes.io/")
	profile != "runtime/default"
	not startswith(profile, "localhost/")
}

deny contains "the seccomp profile is not allowed" if {
	type := contexts[_].seccompProfile.type
	not type in seccomp_types
}

deny contains "a sysctl is not allowed" if {
	name := spec.securityContext.sysctls[_].name
	not name in {
		"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_unprivileged_port_start",
		"net.ipv4.tcp_syncookies", "net.ipv4.ping_group_range",
	}
}

# Restricted

deny contains "a container does not drop all capabilities" if {
	some context in container_contexts
	not "ALL" in object.get(context, ["capabilities", "drop"], [])
}

deny contains "a capability other than NET_BIND_SERVICE is added" if added_capabilities[_] != "NET_BIND_SERVICE"

deny contains "a container may escalate its privileges" if {
	some context in container_contexts
	not context.allowPrivilegeEscalation == false
}

deny contains "the user is root" if contexts[_].runAsUser <= 0

deny contains "a container may run as root" if {
	inherited := object.get(spec, ["securityContext", "runAsNonRoot"], false)
	some context in container_contexts
	object.get(context, "runAsNonRoot", inherited) != true
}

deny contains "a container has no seccomp profile" if {
	inherited := object.get(spec, ["securityContext", "seccompProfile", "type"], "")
	some context in container_contexts
	not object.get(context, ["seccompProfile", "type"], inherited) in seccomp_types
}

deny contains "a volume's type is not allowed" if {
	some field, _ in spec.volumes[_]
	not field in {
		"name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral",
		"persistentVolumeClaim", "projected", "secret",
	}
}
