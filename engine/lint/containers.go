package lint

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// containerUse is what a policy's rules of one type do with a Pod's containers. One rule may make up for another.
type containerUse struct {
	// first is where the ordinary containers are first named.
	first         *cursor.Node
	lists, fields map[string]bool
}

// imagesVariable has a member for each list of containers.
var imagesVariable = variables(nil)

// Rules about other fields, such as probes, cannot be meant for these containers.
var (
	ephemeralFields = []string{"image", "imagePullPolicy", "securityContext", "command", "args", "env", "envFrom", "volumeMounts"}
	initFields      = append([]string{"resources", "ports"}, ephemeralFields...)
)

// containerUse is nil for a type of rule that guards nothing.
func (l *linter) containerUse(ruleType string) *containerUse {
	if ruleType != "" && l.containers[ruleType] == nil {
		l.containers[ruleType] = &containerUse{lists: map[string]bool{}, fields: map[string]bool{}}
	}
	return l.containers[ruleType]
}

func (u *containerUse) saw(owner shapes, field string, at cursor.Node) {
	switch isImages := slices.Equal(owner, imagesVariable); {
	case u == nil:
	case owner.is("Container"):
		u.fields[field] = true
	case owner.is("PodSpec") || isImages:
		if u.lists[field], u.fields["image"] = true, u.fields["image"] || isImages; field == "containers" && u.first == nil {
			u.first = &at
		}
	}
}

func (l *linter) missedContainers() {
	for _, ruleType := range []string{"mutate", "validate"} {
		u := l.containers[ruleType]
		if u == nil || u.first == nil {
			continue
		}
		var missed []string
		for list, fields := range map[string][]string{"initContainers": initFields, "ephemeralContainers": ephemeralFields} {
			if !u.lists[list] && slices.ContainsFunc(fields, func(field string) bool { return u.fields[field] }) {
				missed = append(missed, list)
			}
		}
		if slices.Sort(missed); missed != nil {
			lists := strings.Join(missed, " and ")
			l.report(*u.first, missedContainers.because("the policy's %s rules cover containers, but not %s", ruleType, lists).so("do the same for %s", lists))
		}
	}
}
