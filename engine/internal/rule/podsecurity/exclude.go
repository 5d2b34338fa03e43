package podsecurity

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
)

// Exclude removes from Findings what the exclusions excuse. Once the Meter has
// refused, it excuses nothing more.
func (c *Checker) Exclude(exclusions []Exclusion) {
	for i := range exclusions {
		if len(c.offences) == 0 || !c.Meter.Spend(len(c.offences)) {
			break
		}
		e := &exclusions[i]
		c.offences = slices.DeleteFunc(c.offences, func(f Finding) bool { return c.excuses(e, &f) })
		if len(e.images) == 0 {
			c.excuseOneContainer(e)
		}
	}
	c.publish()
}

func (c *Checker) excuses(e *Exclusion, f *Finding) bool {
	if f.check.control != e.control {
		return false
	}
	if f.list == "" && len(e.images) > 0 || f.list != "" && !c.matchesAny(e.images, f.image) {
		return false
	}
	return c.selects(e, f) && c.allows(e.values, f.culprit)
}

// excuseOneContainer follows Kyverno where the Pod does not give its containers
// a good default for runAsNonRoot or seccompProfile: an exclusion without images
// then also excuses the first of spec.containers that fails, whatever its value.
// Policies for Pods with one container rely on that.
func (c *Checker) excuseOneContainer(e *Exclusion) {
	var inherited *check
	switch context := c.pod().context; {
	case e.control == runAsNonRoot.control && !context.Get("runAsNonRoot").IsTrue():
		inherited = &runAsNonRoot
	case e.control == seccompRestricted.control && context.Get("seccompProfile").IsNil():
		inherited = &seccompRestricted
	default:
		return
	}
	for i := range c.offences {
		if f := &c.offences[i]; f.check == inherited && f.list == "containers" && c.selects(e, f) {
			c.offences = slices.Delete(c.offences, i, i+1)
			return
		}
	}
}

// selects reports whether f is at the exclusion's restrictedField, in which *
// stands for any run of digits and for nothing else.
func (c *Checker) selects(e *Exclusion, f *Finding) bool {
	if f.standsForMore || e.field == "" {
		return !f.standsForMore
	}
	var buffer [128]byte
	field := appendField(buffer[:0], f.Path)
	starred, wasDigit := field[:0], false
	for _, b := range field {
		switch {
		case !isDigit(b):
			starred = append(starred, b)
		case !wasDigit:
			starred = append(starred, '*')
		}
		wasDigit = isDigit(b)
	}
	return c.Meter.Spend(len(field)) && string(starred) == e.field
}

// allows reports whether every forbidden value matches a pattern. A field that
// is missing or empty has no value to match.
func (c *Checker) allows(patterns []string, culprit value.Value) bool {
	if len(patterns) == 0 {
		return true
	}
	for _, item := range culprit.Items() {
		if !c.matchesAny(patterns, item.Str()) {
			return false
		}
	}
	text, _ := culprit.Text()
	return text == "" || c.matchesAny(patterns, text)
}

func (c *Checker) matchesAny(patterns []string, text string) bool {
	for _, pattern := range patterns {
		if !c.Meter.Scan(wildcard.Cost(pattern, text)) {
			return false
		}
		if wildcard.Match(pattern, text) {
			return true
		}
	}
	return false
}
