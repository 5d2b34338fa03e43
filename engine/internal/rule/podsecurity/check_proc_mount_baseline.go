package podsecurity

var procMountBaseline = check{
	id: "procMount", control: "/proc Mount Type", reason: "procMount", level: baseline, sparesUserNamespaces: true,
	run: (*Checker).forbidUnmaskedProc,
}

func (c *Checker) forbidUnmaskedProc() {
	for _, s := range c.containers() {
		if found := s.context.Get("procMount"); !found.IsNil() && found.Str() != "Default" {
			c.forbid(&s, "/securityContext/procMount", found, "Default")
		}
	}
}
