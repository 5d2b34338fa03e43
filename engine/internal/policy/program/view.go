package program

import (
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
)

// View is where a rule finds its object. A controller rule is the Pod rule
// itself, looking at a Pod template.
type View uint8

// The views.
const (
	Direct View = iota
	InTemplate
	InJobTemplate
)

var views = [...]struct {
	prefix, pointer string
	path            []string
}{
	InTemplate:    {"autogen-", "/spec/template", []string{"spec", "template"}},
	InJobTemplate: {"autogen-cronjob-", "/spec/jobTemplate/spec/template", []string{"spec", "jobTemplate", "spec", "template"}},
}

// Path returns the keys from an object to what the view shows.
func (v View) Path() []string { return views[v].path }

// Pointer returns Path as a JSON Pointer.
func (v View) Pointer() string { return views[v].pointer }

// MaxRuleName is Kyverno's limit on the bytes of a rule's name.
const MaxRuleName = 63

// RuleName returns a rule's name under the view.
func (v View) RuleName(arena *value.Arena, name string) string {
	if v == Direct {
		return name
	}
	name = arena.Concat(views[v].prefix, name)
	return name[:min(len(name), MaxRuleName)]
}

// Controllers is a set of ControllerKinds.
type Controllers uint8

// ControllerKinds are the kinds that hold a Pod template.
var ControllerKinds = [...]admission.GroupVersionKind{
	{Group: "batch", Version: "v1", Kind: "CronJob"},
	{Group: "batch", Version: "v1", Kind: "Job"},
	{Group: "apps", Version: "v1", Kind: "DaemonSet"},
	{Group: "apps", Version: "v1", Kind: "Deployment"},
	{Group: "apps", Version: "v1", Kind: "ReplicaSet"},
	{Group: "apps", Version: "v1", Kind: "StatefulSet"},
	{Version: "v1", Kind: "ReplicationController"},
}

const (
	cronJob Controllers = 1
	// AllControllers has every one of ControllerKinds.
	AllControllers Controllers = 1<<len(ControllerKinds) - 1
)

// ControllerOf returns the set of just that kind, which is empty for a kind
// that is no controller.
func ControllerOf(kind admission.GroupVersionKind) Controllers {
	for i := range ControllerKinds {
		if kind.Is(ControllerKinds[i].Group, ControllerKinds[i].Kind) {
			return 1 << i
		}
	}
	return 0
}

// View returns where a single controller keeps its Pod template.
func (c Controllers) View() View {
	switch c {
	case 0:
		return Direct
	case cronJob:
		return InJobTemplate
	}
	return InTemplate
}

// Have reports whether one of the controllers has that view.
func (c Controllers) Have(view View) bool {
	if view == InJobTemplate {
		return c&cronJob != 0
	}
	return c&^cronJob != 0
}
