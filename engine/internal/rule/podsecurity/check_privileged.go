package podsecurity

var privilegedContainers = check{
	id: "privileged", control: "Privileged Containers", reason: "privileged", level: baseline,
	run: func(c *Checker) {
		for _, s := range c.containers() {
			if found := s.context.Get("privileged"); found.IsTrue() {
				c.forbid(&s, "/securityContext/privileged", found, "false")
			}
		}
	},
}
