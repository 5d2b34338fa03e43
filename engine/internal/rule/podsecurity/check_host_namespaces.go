package podsecurity

var hostNamespaces = check{
	id: "hostNamespaces", control: "Host Namespaces", reason: "host namespaces", level: baseline,
	run: func(c *Checker) {
		for _, pointer := range [...]string{"/hostNetwork", "/hostPID", "/hostIPC"} {
			if found := c.pod().value.Get(pointer[1:]); found.IsTrue() {
				c.forbid(c.pod(), pointer, found, "false")
			}
		}
	},
}
