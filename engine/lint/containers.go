package lint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
)

// containerUse is what a policy's rules of one type do with a Pod's containers. One rule may make up for another.
type containerUse struct {
	// first is where the ordinary containers are first judged or changed, and spec is their owner.
	first         *cursor.Node
	spec          shapes
	lists, fields map[string]bool
	// seesEphemeral is set if such a rule gets the requests that add ephemeral containers.
	seesEphemeral bool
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

// oneContainer finds a container that is picked by its index or its name.
var oneContainer = regexp.MustCompile(`containers(\[\d|/\d|(\[\?[\s(@.]*|\.filter\(\w+,\s*\w+\.)name\s*==)|images\.containers\."?[a-z]`)

// saw notes a field that the rule reads or writes. Unless isForEach, it is a condition, or about one container.
func (r *ruleLinter) saw(owner shapes, field string, at cursor.Node, isForEach bool) {
	u, isImages := r.use, slices.Equal(owner, imagesVariable)
	if u == nil {
		return
	}
	isList := owner.is("PodSpec") || isImages
	if isList {
		u.lists[field] = true
	}
	if !isForEach || r.isInGuard {
		return
	}
	if owner.is("Container") {
		u.fields[field] = true
	}
	if isList && field == "containers" {
		u.fields["image"] = u.fields["image"] || isImages
		u.seesEphemeral = u.seesEphemeral || r.seesEphemeral()
		if u.first == nil {
			u.first, u.spec = &at, owner
		}
	}
}

// seesEphemeral is false for a controller, whose template cannot have ephemeral containers.
func (r *ruleLinter) seesEphemeral() bool {
	return !r.skipsUpdates && slices.ContainsFunc(r.kinds, func(w wanted) bool {
		return w.Subresource == "ephemeralcontainers" || (w.IsPod() && r.operations&admission.Update != 0)
	})
}

func (l *linter) missedContainers() {
	for _, ruleType := range []string{"mutate", "validate"} {
		u := l.containers[ruleType]
		if u == nil || u.first == nil {
			continue
		}
		isUsed := func(field string) bool { return u.fields[field] }
		var missed []string
		// A mutation of mounts goes with one of the volumes, which are settled before an ephemeral container comes.
		isForEphemeral := func(field string) bool { return isUsed(field) && (ruleType != "mutate" || field != "volumeMounts") }
		if u.seesEphemeral && !u.lists["ephemeralContainers"] && slices.ContainsFunc(ephemeralFields, isForEphemeral) {
			missed = append(missed, "ephemeralContainers")
		}
		if !u.lists["initContainers"] && slices.ContainsFunc(initFields, isUsed) {
			missed = append(missed, "initContainers")
		}
		if missed == nil {
			continue
		}
		found := missing(ruleType, missed)
		if ruleType == "validate" {
			found.claim = claim{theory: meantAllContainers, with: ruleType, owner: u.spec, lists: missed}
		}
		l.report(*u.first, found)
	}
}

func missing(ruleType string, missed []string) note {
	lists := strings.Join(missed, " and ")
	return missedContainers.because("the policy's %s rules cover containers, but not %s", ruleType, lists).so("do the same for %s", lists)
}
