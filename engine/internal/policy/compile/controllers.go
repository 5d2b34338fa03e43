package compile

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// addControllers marks the Pod rules that also guard controllers. One rule
// that cannot be carried over switches that off for the whole policy.
func addControllers(root cursor.Node, nodes []cursor.Node, p *program.Policy) {
	controllers, custom := chosenControllers(root.Field("metadata").Field("annotations").Field(controllersAnnotation))
	wanted := false
	for i := range p.Rules {
		rule := &p.Rules[i]
		if rule.Match.BarsControllers() || rule.Exclude.BarsControllers() || writesByPath(nodes[i].Value) {
			return
		}
		wanted = wanted || slices.ContainsFunc(append(rule.Match.Kinds(), rule.Exclude.Kinds()...), isBareWorkload)
	}
	if !wanted || (controllers == 0 && custom == nil) {
		return
	}
	for i := range p.Rules {
		rule := &p.Rules[i]
		rule.ForControllers = !isGenerated(*rule) && !rule.Phases.Has(program.MutateExisting) &&
			rule.Match.NamesPod() && (rule.Exclude.Kinds() == nil || rule.Exclude.NamesPod())
		if rule.ForControllers {
			p.Controllers, p.Custom = controllers, custom
		}
	}
	if p.Controllers != 0 || p.Custom != nil {
		// Old releases of Kyverno wrote their controller rules into the policy.
		p.Rules = slices.DeleteFunc(p.Rules, isGenerated)
	}
}

func isGenerated(rule program.Rule) bool { return strings.HasPrefix(rule.Name, "autogen-") }

// isBareWorkload tells Pod and the controllers, written without a group or a
// version. Kyverno makes no controller rules for "v1/Pod".
func isBareWorkload(k match.Kind) bool {
	return k == match.Kind{Group: "*", Version: "*", Kind: k.Kind} && (k.Kind == "Pod" || slices.Contains(controllerNames(), k.Kind))
}

// writesByPath tells the rules whose paths would be wrong in a Pod template.
func writesByPath(rule value.Value) bool {
	return (!rule.Get("generate").IsNil() && !isEmptyBody(rule.Get("generate"))) || hasJSONPatch(rule.Get("mutate"))
}

func hasJSONPatch(mutation value.Value) bool {
	return mutation.Get("patchesJson6902").Str() != "" || mutation.Get("patches").Len() > 0 ||
		slices.ContainsFunc(mutation.Get("foreach").Items(), hasJSONPatch)
}
