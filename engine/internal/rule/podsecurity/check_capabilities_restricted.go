package podsecurity

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

var capabilitiesRestricted = check{
	id: "capabilities_restricted", control: "Capabilities", reason: "unrestricted capabilities",
	level: restricted, since: 22, overrides: &capabilitiesBaseline, sparesWindows: true,
	run: func(c *Checker) {
		const pointer, expected = "/securityContext/capabilities/drop", "a list that has ALL"
		for _, s := range c.containers() {
			switch dropped := s.context.At("capabilities", "drop"); {
			case dropped.Len() == 0:
				c.require(&s, pointer, dropped, expected)
			case !slices.ContainsFunc(dropped.Items(), func(name value.Value) bool { return name.Str() == "ALL" }):
				c.record(&s, pointer, Finding{Found: dropped, Expected: expected, culprit: c.otherThan(nil, dropped)})
			}
		}
		c.forbidAdded([]string{"NET_BIND_SERVICE"}, "only NET_BIND_SERVICE")
	},
}
