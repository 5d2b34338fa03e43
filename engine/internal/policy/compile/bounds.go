package compile

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// boundsOf works out what the index needs. It may overstate, never understate.
func boundsOf(p *program.Policy) (bounds program.Bounds) {
	var anyKind, anyNamespace bool
	for i := range p.Rules {
		rule := &p.Rules[i]
		bounds.Phases |= rule.Phases
		bounds.Operations |= rule.Match.Operations()
		kinds, matchesAny := kindKeysOf(rule.Match)
		anyKind, bounds.Kinds = anyKind || matchesAny, append(bounds.Kinds, kinds...)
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

// kindKeysOf lists the kinds that a block names, and says whether others can match too.
func kindKeysOf(block *match.Block) (keys []admission.KindKey, anyKind bool) {
	anyKind = !block.LimitsKinds()
	for _, kind := range block.Kinds() {
		anyKind = anyKind || kind.IsWildcard()
		keys = append(keys, admission.KeyOfKind(kind.Kind))
	}
	return keys, anyKind
}

func unique[T admission.KindKey | string](list []T, unlimited bool) []T {
	if unlimited {
		return nil
	}
	slices.Sort(list)
	return slices.Clone(slices.Compact(list))
}
