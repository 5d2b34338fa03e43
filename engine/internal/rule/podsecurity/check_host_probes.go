package podsecurity

import "github.com/stile-policy/stile/engine/internal/data/value"

// hostProbes has no controlName in the policy language, so nothing excludes it.
var hostProbes = check{
	id: "hostProbesAndHostLifecycle", reason: "probe or lifecycle host", level: baseline, since: 34,
	run: func(c *Checker) {
		for _, s := range c.containers() {
			for _, probe := range [...]string{"livenessProbe", "readinessProbe", "startupProbe"} {
				c.forbidHosts(&s, "/", probe, s.value)
			}
			lifecycle := s.value.Get("lifecycle")
			c.forbidHosts(&s, "/lifecycle/", "postStart", lifecycle)
			c.forbidHosts(&s, "/lifecycle/", "preStop", lifecycle)
		}
	},
}

// forbidHosts checks the handler at key in parent, whose pointer is prefix.
func (c *Checker) forbidHosts(s *scope, prefix, key string, parent value.Value) {
	handler := parent.Get(key)
	for _, action := range [...]string{"httpGet", "tcpSocket"} {
		if host := handler.At(action, "host"); host.Str() != "" {
			c.forbid(s, c.Arena.Concat(prefix, key, "/", action, "/host"), host, "an empty value")
		}
	}
}
