package podsecurity

var hostProcess = check{
	id: "windowsHostProcess", control: "HostProcess", reason: "hostProcess", level: baseline,
	run: func(c *Checker) {
		for _, s := range c.scopes {
			if found := s.context.At("windowsOptions", "hostProcess"); found.IsTrue() {
				c.forbid(&s, "/securityContext/windowsOptions/hostProcess", found, "false")
			}
		}
	},
}
