package podsecurity

import "strings"

const (
	// seccompFieldsSince is when fields took the place of annotations.
	seccompFieldsSince version = 19
	seccompPointer             = "/securityContext/seccompProfile/type"
)

var seccompBaseline = check{
	id: "seccompProfile_baseline", control: "Seccomp", reason: "seccompProfile", level: baseline,
	run: func(c *Checker) {
		if c.version >= seccompFieldsSince {
			c.forbidUnconfined("seccompProfile", seccompPointer)
			return
		}
		for _, annotation := range c.annotations.Members() {
			name := annotation.Value.Str()
			isConfined := name == "runtime/default" || name == "docker/default" || strings.HasPrefix(name, "localhost/")
			if !isConfined && c.setsSeccomp(annotation.Key) {
				c.forbidAnnotation(annotation.Key, annotation.Value, "runtime/default, docker/default or localhost/*")
			}
		}
	},
}

// setsSeccomp reports whether an annotation sets the profile of the Pod or of a container that it has.
func (c *Checker) setsSeccomp(key string) bool {
	name, isForContainer := strings.CutPrefix(key, "container.seccomp.security.alpha.kubernetes.io/")
	if !isForContainer {
		return key == "seccomp.security.alpha.kubernetes.io/pod"
	}
	for _, s := range c.containers() {
		if !c.Meter.Spend(1 + s.value.Len()) {
			return false
		}
		if s.value.Get("name").Str() == name {
			return true
		}
	}
	return false
}
