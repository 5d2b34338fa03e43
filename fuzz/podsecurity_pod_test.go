package fuzz

import (
	"math/rand/v2"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// randomPod starts from a restricted Pod and makes a few changes, so that one
// finding seldom hides the lack of another.
func randomPod(dice *rand.Rand) *corev1.Pod {
	container := func(name string) corev1.Container {
		return corev1.Container{
			Name: name, Image: name + ":1",
			Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse("1")}},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}
	}
	pod := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Name: "pod", Namespace: "default", Annotations: map[string]string{}},
		Spec: corev1.PodSpec{
			OS:        oneOf(dice, nil, nil, &corev1.PodOS{Name: corev1.Linux}, &corev1.PodOS{Name: corev1.Windows}),
			HostUsers: oneOf(dice, nil, new(true), new(false)),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: "RuntimeDefault"},
			},
		},
	}
	containers := []corev1.Container{container("a"), container("b"), container("init"), container("debug")}
	for range oneOf(dice, 1, 1, 2, 3, 6) {
		if dice.IntN(2) == 0 {
			changePod(dice, pod)
		} else {
			changeContainer(dice, &containers[dice.IntN(len(containers))])
		}
	}
	if dice.IntN(20) == 0 {
		pod.Spec.SecurityContext = nil
	}
	pod.Spec.Containers, pod.Spec.InitContainers = containers[:2], containers[2:3]
	pod.Spec.EphemeralContainers = []corev1.EphemeralContainer{{EphemeralContainerCommon: corev1.EphemeralContainerCommon(containers[3])}}
	if dice.IntN(4) == 0 {
		pod.Spec.Containers, pod.Spec.InitContainers, pod.Spec.EphemeralContainers = containers[:1], nil, nil
	}
	return pod
}

func changePod(dice *rand.Rand, pod *corev1.Pod) {
	spec, context := &pod.Spec, pod.Spec.SecurityContext
	switch dice.IntN(13) {
	case 0:
		*oneOf(dice, &spec.HostNetwork, &spec.HostPID, &spec.HostIPC) = true
	case 1, 2, 3:
		spec.Volumes = append(spec.Volumes, randomVolume(dice))
	case 4, 5:
		key := oneOf(dice, "container.apparmor.security.beta.kubernetes.io/", "container.seccomp.security.alpha.kubernetes.io/",
			"seccomp.security.alpha.kubernetes.io/") + oneOf(dice, "a", "init", "debug", "pod", "pod")
		pod.Annotations[key] = oneOf(dice, "", "unconfined", "runtime/default", "docker/default", "localhost/p", "localhost")
	case 6, 7, 8:
		context.Sysctls = append(context.Sysctls, corev1.Sysctl{Name: oneOf(dice,
			"", "kernel.msgmax", "kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.tcp_syncookies",
			"net.ipv4.ping_group_range", "net.ipv4.ip_unprivileged_port_start", "net.ipv4.ip_local_reserved_ports",
			"net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes",
			"net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem", "net.ipv4.tcp_slow_start_after_idle", "net.ipv4.tcp_notsent_lowat")})
	default:
		changeSharedField(dice, context)
	}
}

// randomVolume sets any of the sources that Kubernetes has: mostly one, at times none or two.
func randomVolume(dice *rand.Rand) corev1.Volume {
	volume := corev1.Volume{Name: "data"}
	sources := reflect.ValueOf(&volume.VolumeSource).Elem()
	for range oneOf(dice, 0, 1, 1, 1, 1, 1, 1, 2) {
		source := sources.Field(dice.IntN(sources.NumField()))
		source.Set(reflect.New(source.Type().Elem()))
	}
	if dice.IntN(6) == 0 {
		volume.HostPath = &corev1.HostPathVolumeSource{Path: oneOf(dice, "", "/")}
	}
	return volume
}

func changeContainer(dice *rand.Rand, container *corev1.Container) {
	if container.SecurityContext == nil {
		container.SecurityContext = new(corev1.SecurityContext)
	}
	switch context := container.SecurityContext; dice.IntN(15) {
	case 0:
		container.SecurityContext = oneOf(dice, nil, new(corev1.SecurityContext))
	case 1:
		*oneOf(dice, &context.Privileged, &context.AllowPrivilegeEscalation) = maybeBool(dice)
	case 2:
		context.ProcMount = new(oneOf[corev1.ProcMountType](dice, "", "Default", "Unmasked"))
	case 3:
		container.Ports = []corev1.ContainerPort{{ContainerPort: 80}, {HostPort: oneOf[int32](dice, 0, 443, -1)}}
	case 4:
		context.Capabilities = oneOf(dice, nil, &corev1.Capabilities{
			Drop: oneOf(dice, nil, []corev1.Capability{"all"}, []corev1.Capability{"KILL", "ALL"}),
		})
	case 5, 6, 7:
		context.Capabilities = &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{
			"NET_BIND_SERVICE",
			oneOf[corev1.Capability](dice, "", "ALL", "NET_RAW", "SYS_ADMIN", "chown", "CAP_CHOWN", "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE",
				"FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
		}}
	case 8, 9:
		addHandler(dice, container)
	default:
		changeSharedField(dice, context)
	}
}

func addHandler(dice *rand.Rand, container *corev1.Container) {
	var handler corev1.LifecycleHandler
	if host := oneOf(dice, "", "db.example", "db.example"); dice.IntN(2) == 0 {
		handler.HTTPGet = &corev1.HTTPGetAction{Host: host}
	} else {
		handler.TCPSocket = &corev1.TCPSocketAction{Host: host}
	}
	if dice.IntN(5) < 2 {
		container.Lifecycle = oneOf(dice, &corev1.Lifecycle{PostStart: &handler}, &corev1.Lifecycle{PreStop: &handler})
		return
	}
	*oneOf(dice, &container.LivenessProbe, &container.ReadinessProbe, &container.StartupProbe) = &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{HTTPGet: handler.HTTPGet, TCPSocket: handler.TCPSocket},
	}
}

// changeSharedField sets a field that a Pod's securityContext and a container's both have.
func changeSharedField(dice *rand.Rand, context any) {
	set := func(name string, to any) { reflect.ValueOf(context).Elem().FieldByName(name).Set(reflect.ValueOf(to)) }
	profile := oneOf(dice, "", "Unconfined", "RuntimeDefault", "Localhost")
	switch dice.IntN(7) {
	case 0:
		set("RunAsNonRoot", maybeBool(dice))
	case 1:
		set("RunAsUser", new(oneOf[int64](dice, 0, 1000)))
	case 2:
		set("SeccompProfile", oneOf(dice, nil, &corev1.SeccompProfile{Type: corev1.SeccompProfileType(profile)}))
	case 3:
		set("AppArmorProfile", &corev1.AppArmorProfile{Type: corev1.AppArmorProfileType(profile)})
	case 4:
		set("WindowsOptions", &corev1.WindowsSecurityContextOptions{HostProcess: maybeBool(dice)})
	default:
		set("SELinuxOptions", &corev1.SELinuxOptions{
			Type: oneOf(dice, "", "spc_t", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"),
			User: oneOf(dice, "", "", "", "u"), Role: oneOf(dice, "", "", "", "r"), Level: oneOf(dice, "", "s0"),
		})
	}
}

func maybeBool(dice *rand.Rand) *bool { return oneOf(dice, nil, new(true), new(false)) }
