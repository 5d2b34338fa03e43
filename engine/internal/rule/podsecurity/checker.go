package podsecurity

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// Checker checks Pods. Set Arena and Meter; a warm one allocates nothing.
type Checker struct {
	Arena *value.Arena
	Meter *budget.Meter
	// Findings is empty if the Pod passes.
	Findings []Finding

	// offences is Findings, and those of overridden checks. An overridden check
	// stays in force behind its overrider, so that excluding Volume Types does
	// not also allow hostPath.
	offences []Finding
	// failures counts the offences of the running check.
	failures int
	running  *check

	last lastPod

	version     version
	annotations value.Value
	scopes      []scope // the Pod's spec, then its containers
}

// scope is something with a securityContext: a Pod's spec or a container.
type scope struct {
	value, context value.Value
	list           string // the spec's field that holds the container
	index          int
}

// keptItems bounds each buffer across Reset.
const keptItems = 128

// Reset lets go of the last Pod.
// It must be called before the memory of that Pod or of the Arena is reused.
func (c *Checker) Reset() {
	c.last = lastPod{offences: emptied(c.last.offences)}
	c.startOver()
}

func (c *Checker) startOver() {
	*c = Checker{
		Arena: c.Arena, Meter: c.Meter, last: c.last,
		Findings: emptied(c.Findings), offences: emptied(c.offences), scopes: emptied(c.scopes),
	}
}

func emptied[T any](buf []T) []T {
	if cap(buf) > keptItems {
		return nil
	}
	return slices.Delete(buf, 0, len(buf))
}

// Check sets Findings to what rule forbids in pod and does not itself exclude.
// pod is a Pod or a Pod template. A field of the wrong type is an error.
func (c *Checker) Check(rule *Rule, pod value.Value) error {
	c.startOver()
	if err := c.checkTypes(pod); err != nil {
		return err
	}
	spec := pod.Get("spec")
	c.version, c.annotations = rule.version, pod.At("metadata", "annotations")
	c.scopes = append(c.scopes, scope{value: spec, context: spec.Get("securityContext")})
	for _, list := range [...]string{"initContainers", "containers", "ephemeralContainers"} {
		containers := spec.Get(list).Items()
		if !c.Meter.Spend(len(containers) * len(checks) * stepsPerContainerCheck) {
			return c.Meter.Err()
		}
		for i, container := range containers {
			c.scopes = append(c.scopes, scope{container, container.Get("securityContext"), list, i})
		}
	}
	isWindows := rule.version >= windowsSince && spec.At("os", "name").Str() == "windows"
	inUserNamespace := rule.version >= userNamespacesSince && isFalse(spec.Get("hostUsers"))
	if !c.recallOffences(rule) {
		before := c.Meter.Spent()
		for _, check := range &checks {
			if check.level <= rule.level && check.since <= rule.version {
				c.run(check, check.sparesWindows && isWindows || check.sparesUserNamespaces && inUserNamespace)
			}
		}
		c.keepOffences(rule, c.Meter.Spent()-before)
	}
	c.Exclude(rule.exclusions)
	return c.Meter.Err()
}

// stepsPerContainerCheck pays in advance for the checks' loops over containers.
// conform has paid for their other loops, each of which is over part of the Pod.
const stepsPerContainerCheck = 4

func (c *Checker) run(check *check, spared bool) {
	c.running, c.failures = check, 0
	if !spared {
		check.run(c)
	}
	if check == &procMountRestricted { // The two procMount checks would say the same twice.
		c.offences = slices.DeleteFunc(c.offences, func(f Finding) bool { return f.check == &procMountBaseline })
	}
}

// publish sets Findings to the offences that no failing check overrides.
func (c *Checker) publish() {
	var buffer [len(checks)]*check
	overridden := buffer[:0]
	for i := range c.offences {
		if old := c.offences[i].check.overrides; old != nil && !slices.Contains(overridden, old) {
			overridden = append(overridden, old)
		}
	}
	c.Findings = slices.Delete(c.Findings, 0, len(c.Findings))
	for i := range c.offences {
		if !slices.Contains(overridden, c.offences[i].check) {
			c.Findings = append(c.Findings, c.offences[i])
		}
	}
}

func (c *Checker) pod() *scope { return &c.scopes[0] }

func (c *Checker) containers() []scope { return c.scopes[1:] }

func isFalse(v value.Value) bool { return v.Kind() == value.Bool && !v.IsTrue() }
