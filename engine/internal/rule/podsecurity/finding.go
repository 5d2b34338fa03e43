package podsecurity

import (
	"github.com/stile-policy/stile/engine/internal/data/jsonpointer"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

// Finding is one field that breaks one check. It lives as long as the Pod and the Arena.
type Finding struct {
	Check    string      // Kubernetes' id of the check
	Path     string      // a JSON Pointer from the Pod
	Found    value.Value // Absent if the field is not there
	Expected string

	check *check
	// culprit is what a message shows and an exclusion's values must match: a
	// scalar, a list of strings, or Absent for a field that has to be set.
	culprit value.Value
	list    string // the spec's field that holds the container, or "" at the Pod's level
	image   string
	// standsForMore marks the last finding of a check that had too many. Nothing
	// excuses it, since the others are unknown.
	standsForMore bool
}

// maxFindings bounds the findings of one check.
const maxFindings = 1000

const annotationsPointer = "/metadata/annotations/"

// unshown is the culprit of a field that is forbidden whatever it holds.
var unshown = value.OfString("")

// forbid records that the field at pointer, below s, may not be what it is.
func (c *Checker) forbid(s *scope, pointer string, found value.Value, expected string) {
	culprit := found
	if found.IsNil() {
		culprit = unshown
	}
	c.record(s, pointer, Finding{Found: found, Expected: expected, culprit: culprit})
}

// require records that the field at pointer, below s, has to be set.
func (c *Checker) require(s *scope, pointer string, found value.Value, expected string) {
	c.record(s, pointer, Finding{Found: found, Expected: expected})
}

func (c *Checker) forbidAnnotation(key string, found value.Value, expected string) {
	pointer := c.Arena.Keep(jsonpointer.AppendToken(append(c.Arena.Scratch(), "/metadata/annotations"...), key))
	c.add(Finding{Path: pointer, Found: found, Expected: expected, culprit: value.OfString(found.Str())})
}

func (c *Checker) record(s *scope, pointer string, f Finding) {
	switch {
	case c.failures >= maxFindings: // add only counts it.
	case s.list == "":
		f.Path = c.Arena.Concat("/spec", pointer)
	default:
		f.Path = c.itemPointer(c.Arena.Concat("/spec/", s.list), s.index, pointer)
		f.list, f.image = s.list, s.value.Get("image").Str()
		c.Meter.Spend(s.value.Len())
	}
	c.add(f)
}

func (c *Checker) add(f Finding) {
	c.Meter.Scan(len(f.Path))
	if c.failures++; c.failures > maxFindings {
		c.offences[len(c.offences)-1].standsForMore = true
		return
	}
	f.check, f.Check = c.running, c.running.id
	c.offences = append(c.offences, f)
}

// itemPointer joins the pointer of a list, an index, and a pointer below the item.
func (c *Checker) itemPointer(list string, index int, below string) string {
	if c.failures >= maxFindings {
		return "" // The finding will not be kept.
	}
	digits, _ := c.Arena.Int(int64(index)).Text()
	return c.Arena.Concat(list, "/", digits, below)
}
