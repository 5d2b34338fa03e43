package podsecurity

var runAsNonRoot = check{
	id: "runAsNonRoot", control: "Running as Non-root", reason: "runAsNonRoot != true",
	level: restricted, sparesUserNamespaces: true,
	run: func(c *Checker) {
		const key, pointer = "runAsNonRoot", "/securityContext/runAsNonRoot"
		for _, s := range c.scopes {
			if found := s.context.Get(key); isFalse(found) {
				c.forbid(&s, pointer, found, "true")
			}
		}
		if c.pod().context.Get(key).IsTrue() {
			return
		}
		for _, s := range c.containers() {
			if found := s.context.Get(key); found.IsNil() {
				c.require(&s, pointer, found, "true, here or for the Pod")
			}
		}
	},
}
