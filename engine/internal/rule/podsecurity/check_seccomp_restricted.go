package podsecurity

var seccompRestricted = check{
	id: "seccompProfile_restricted", control: "Seccomp", reason: "seccompProfile",
	level: restricted, since: seccompFieldsSince, overrides: &seccompBaseline, sparesWindows: true,
	run: func(c *Checker) {
		c.forbidUnconfined("seccompProfile", seccompPointer)
		// Kubernetes and Kyverno look for a missing profile only when none is forbidden.
		if c.failures > 0 || !c.pod().context.Get("seccompProfile").IsNil() {
			return
		}
		for _, s := range c.containers() {
			if profile := s.context.Get("seccompProfile"); profile.IsNil() {
				c.require(&s, seccompPointer, profile.Get("type"), confinedTypes+", here or for the Pod")
			}
		}
	},
}
