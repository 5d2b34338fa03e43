package compile

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/prefetch"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// maxOwnLines is several times what a tenant's copy of a policy has. A policy with more shares little, and runs too long to gain.
const maxOwnLines = 96

// KeepOwn takes what compiling a rule has added to the report, if the policy is for a few namespaces.
// One that is for all of them runs often enough to stay in the cache.
func KeepOwn(report *cursor.Report, p *program.Policy, rule *program.Rule) {
	own := report.Own
	if report.Own = nil; rule.Type != program.Mutate && rule.Type != program.Validate {
		return
	}
	if _, namesThem := rule.Match.Namespaces(); p.ID.Namespace == "" && (rule.Match == nil || !namesThem) {
		return
	}
	if p.Own[rule.Type-program.Mutate] == nil {
		prefetch.Add(&own, p)
		prefetch.AddString(&own, p.ID.Name)
	}
	prefetch.Add(&own, rule)
	prefetch.Add(&own, rule.Mutation)
	if prefetch.Add(&own, rule.Validation); rule.Validation != nil {
		prefetch.AddSlice(&own, rule.Validation.Patterns)
	}
	if lines := &p.Own[rule.Type-program.Mutate]; len(*lines)+len(own) <= maxOwnLines {
		*lines = slices.Concat(*lines, own)
	}
}
