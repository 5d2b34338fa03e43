package podsecurity

var runAsUser = check{
	id: "runAsUser", control: "Running as Non-root user", reason: "runAsUser=0",
	level: restricted, since: 23, sparesUserNamespaces: true,
	run: func(c *Checker) {
		for _, s := range c.scopes {
			if user, isSet := s.context.Get("runAsUser").Int(); isSet && user == 0 {
				c.forbid(&s, "/securityContext/runAsUser", c.Arena.Int(0), "a user other than 0")
			}
		}
	},
}
