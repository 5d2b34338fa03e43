package compile

import (
	"github.com/stile-policy/stile/engine/internal/data/prefetch"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// maxPrefetchLines is several times what a tenant's copy of a policy has. A policy with more shares little, and runs too long to gain.
const maxPrefetchLines = 96

// KeepForPrefetch takes the memory that compiling a rule has noted in the report, if the policy is for a few namespaces or objects.
// One that is for all of them runs often enough to stay in the cache.
func KeepForPrefetch(report *cursor.Report, p *program.Policy, rule *program.Rule) {
	own := report.Own
	report.Own = nil
	_, namesNamespaces := rule.Match.Namespaces()
	if p.ID.Namespace == "" && (rule.Match == nil || !namesNamespaces) && rule.Clauses() == nil {
		return
	}
	prefetch.Add(&own, rule)
	prefetch.Add(&own, rule.Mutation)
	prefetch.Add(&own, rule.Validation)
	if rule.Validation != nil {
		prefetch.AddSlice(&own, rule.Validation.Patterns)
	}
	if rule.Phases.Has(program.Mutate) {
		addLines(&p.Prefetch.Mutate, own, p)
	}
	if rule.Phases.Has(program.Validate) {
		addLines(&p.Prefetch.Validate, own, p)
	}
}

func addLines(lines *prefetch.Lines, own prefetch.Lines, p *program.Policy) {
	if *lines == nil {
		prefetch.Add(&own, p)
		prefetch.AddString(&own, p.ID.Name)
	}
	if len(*lines)+len(own) <= maxPrefetchLines {
		*lines = prefetch.Join(*lines, own)
	}
}
