package compile

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// reachOf works out what the index needs. It may overstate, never understate.
func reachOf(p *program.Policy) (reach program.Reach) {
	var anyKind, anyNamespace bool
	for i := range p.Rules {
		rule := &p.Rules[i]
		reach.Types |= rule.Type
		reach.Operations |= rule.Match.Operations()
		anyKind = anyKind || !rule.Match.LimitsKinds()
		for _, kind := range rule.Match.Kinds() {
			anyKind = anyKind || kind.IsWildcard()
			reach.Kinds = append(reach.Kinds, admission.KeyOfKind(kind.Kind))
		}
		namespaces, limited := rule.Match.Namespaces()
		anyNamespace = anyNamespace || !limited
		reach.Namespaces = append(reach.Namespaces, namespaces...)
	}
	for i, kind := range program.ControllerKinds {
		if p.Controllers&(1<<i) != 0 {
			reach.Kinds = append(reach.Kinds, admission.KeyOfKind(kind.Kind))
		}
	}
	reach.Kinds, reach.Namespaces = unique(reach.Kinds, anyKind), unique(reach.Namespaces, anyNamespace)
	if p.ID.Namespace != "" {
		reach.Namespaces = []string{p.ID.Namespace}
	}
	return reach
}

func unique[T admission.KindKey | string](list []T, unlimited bool) []T {
	if unlimited {
		return nil
	}
	slices.Sort(list)
	return slices.Clone(slices.Compact(list))
}
