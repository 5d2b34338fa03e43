package podsecurity

import "github.com/stile-policy/stile/engine/internal/data/value"

// Several rules often check one Pod, and differ only in what they exclude. The work is done for
// the first. Each is still charged the steps, as if it had done the work.

// lastPod is what is known of the last Pod whose fields had the right types.
type lastPod struct {
	pod       value.Value
	typeSteps int

	// offences are those against the standard of the last rule, before its exclusions.
	standard     string
	offences     []Finding
	offenceSteps int
}

func (c *Checker) checkTypes(pod value.Value) error {
	if value.Same(pod, c.last.pod) {
		c.Meter.Spend(c.last.typeSteps)
		return c.Meter.Err()
	}
	before := c.Meter.Spent()
	err := c.conform(&podTemplateSpecShape, pod)
	if err == nil {
		c.last = lastPod{pod: pod, typeSteps: c.Meter.Spent() - before, offences: emptied(c.last.offences)}
	}
	return err
}

// recallOffences is false unless the last rule had the same standard.
func (c *Checker) recallOffences(rule *Rule) bool {
	if c.last.standard == "" || c.last.standard != rule.standard {
		return false
	}
	c.Meter.Spend(c.last.offenceSteps)
	c.offences = append(c.offences, c.last.offences...)
	return true
}

func (c *Checker) keepOffences(rule *Rule, steps int) {
	if c.Meter.Err() == nil {
		c.last.standard, c.last.offenceSteps = rule.standard, steps
		c.last.offences = append(emptied(c.last.offences), c.offences...)
	}
}
