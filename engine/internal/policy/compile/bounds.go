package compile

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// boundsOf works out what the index needs. It may overstate, never understate.
func boundsOf(p *program.Policy) (bounds program.Bounds) {
	var anyKind, anyNamespace bool
	for i := range p.Rules {
		rule := &p.Rules[i]
		bounds.Phases |= rule.Phases
		bounds.Operations |= rule.Match.Operations()
		anyKind = anyKind || !rule.Match.LimitsKinds()
		for _, kind := range rule.Match.Kinds() {
			anyKind = anyKind || kind.IsWildcard()
			bounds.Kinds = append(bounds.Kinds, admission.KeyOfKind(kind.Kind))
		}
		for _, kind := range p.CustomControllersOf(rule) {
			bounds.Kinds = append(bounds.Kinds, admission.KeyOfKind(kind.Kind))
		}
		namespaces, limited := rule.Match.Namespaces()
		anyNamespace = anyNamespace || !limited
		bounds.Namespaces = append(bounds.Namespaces, namespaces...)
	}
	for i, kind := range program.ControllerKinds {
		if p.Controllers&(1<<i) != 0 {
			bounds.Kinds = append(bounds.Kinds, admission.KeyOfKind(kind.Kind))
		}
	}
	bounds.Kinds, bounds.Namespaces = unique(bounds.Kinds, anyKind), unique(bounds.Namespaces, anyNamespace)
	if p.ID.Namespace != "" {
		bounds.Namespaces = []string{p.ID.Namespace}
	}
	return bounds
}

func unique[T admission.KindKey | string](list []T, unlimited bool) []T {
	if unlimited {
		return nil
	}
	slices.Sort(list)
	return slices.Clone(slices.Compact(list))
}
