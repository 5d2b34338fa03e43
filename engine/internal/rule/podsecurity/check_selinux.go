package podsecurity

var seLinuxTypes = allowList{"": 0, "container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31}

var seLinux = check{
	id: "seLinuxOptions", control: "SELinux", reason: "seLinuxOptions", level: baseline,
	run: func(c *Checker) {
		const pointer = "/securityContext/seLinuxOptions/"
		for _, s := range c.scopes {
			options := s.context.Get("seLinuxOptions")
			if options.IsNil() {
				continue
			}
			if found := options.Get("type"); !seLinuxTypes.has(found.Str(), c.version) {
				c.forbid(&s, pointer+"type", found, "a type for containers, such as container_t")
			}
			if found := options.Get("user"); found.Str() != "" {
				c.forbid(&s, pointer+"user", found, "an empty value")
			}
			if found := options.Get("role"); found.Str() != "" {
				c.forbid(&s, pointer+"role", found, "an empty value")
			}
		}
	},
}
