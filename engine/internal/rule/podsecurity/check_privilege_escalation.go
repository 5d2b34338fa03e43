package podsecurity

import "github.com/stile-policy/stile/engine/internal/data/value"

var privilegeEscalation = check{
	id: "allowPrivilegeEscalation", control: "Privilege Escalation", reason: "allowPrivilegeEscalation != false",
	level: restricted, since: 8, sparesWindows: true,
	run: func(c *Checker) {
		const pointer, expected = "/securityContext/allowPrivilegeEscalation", "false"
		for _, s := range c.containers() {
			switch found := s.context.Get("allowPrivilegeEscalation"); {
			case s.context.IsNil():
				c.require(&s, pointer, found, expected)
			case found.IsNil():
				// Kyverno's exclusions name this case with values: ["nil"].
				c.record(&s, pointer, Finding{Found: found, Expected: expected, culprit: value.OfString("nil")})
			case found.IsTrue():
				c.forbid(&s, pointer, found, expected)
			}
		}
	},
}
