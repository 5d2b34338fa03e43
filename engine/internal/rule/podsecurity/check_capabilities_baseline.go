package podsecurity

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

var defaultCapabilities = []string{
	"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE",
	"SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
}

var capabilitiesBaseline = check{
	id: "capabilities_baseline", control: "Capabilities", reason: "non-default capabilities", level: baseline,
	run: func(c *Checker) { c.forbidAdded(defaultCapabilities, "only default capabilities") },
}

func (c *Checker) forbidAdded(allowed []string, expected string) {
	for _, s := range c.containers() {
		added := s.context.At("capabilities", "add")
		if others := c.otherThan(allowed, added); others.Len() > 0 {
			c.record(&s, "/securityContext/capabilities/add", Finding{Found: added, Expected: expected, culprit: others})
		}
	}
}

// otherThan returns the names in list that are not allowed, sorted, each once.
func (c *Checker) otherThan(allowed []string, list value.Value) value.Value {
	if list.Len() == 0 || !c.Meter.Spend(list.Len()*(len(allowed)+bits.Len(uint(list.Len())))) {
		return value.EmptyArray
	}
	names := c.Arena.Items(list.Len())[:0]
	for _, item := range list.Items() {
		if !slices.Contains(allowed, item.Str()) {
			names = append(names, item)
		}
	}
	slices.SortStableFunc(names, func(a, b value.Value) int { return strings.Compare(a.Str(), b.Str()) })
	return value.OfItems(slices.CompactFunc(names, func(a, b value.Value) bool { return a.Str() == b.Str() }))
}
