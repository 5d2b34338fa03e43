package compile

import (
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/policy/schedule"
	"github.com/stile-policy/stile/engine/internal/rule/condition"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// compileCleanup compiles a cleanup policy as one rule, named like the policy,
// that passes for each object that it would delete.
func compileCleanup(root cursor.Node, p *program.Policy) {
	spec := root.Field("spec").Required()
	if !spec.Allow("context", "match", "exclude", "schedule", "conditions", "deletionPropagationPolicy") {
		return
	}
	p.Background, p.FailurePolicy = true, program.FailOpen
	p.Rules = []program.Rule{{
		Name:    p.ID.Name,
		Phases:  program.Cleanup,
		Work:    compileDeletion(spec, false),
		Match:   compileCleanupMatch(spec.Field("match")),
		Exclude: match.Compile(spec.Field("exclude")).AsCleanupExclude(),
		Guard:   program.Guard{Context: compileContext(spec.Field("context")), Preconditions: condition.Compile(spec.Field("conditions"))},
	}}
	for key, block := range map[string]*match.Block{"match": p.Rules[0].Match, "exclude": p.Rules[0].Exclude} {
		if block.NeedsUser() {
			spec.Field(key).Errorf("no user takes part in a cleanup, so %s cannot name subjects or roles", key)
		}
	}
	checkCleanup(root, p)
	p.Bounds = boundsOf(p)
}

func compileCleanupMatch(n cursor.Node) *match.Block {
	block := compileMatch(n)
	kinds := len(block.Kinds())
	if block != nil && kinds == 0 {
		n.Warnf("match names no kind, so nothing is deleted").Suggest("name some under resources.kinds")
	}
	// Each filter may get all the kinds.
	const kindBytes = 64
	if !n.Spend(len(FiltersOf(n)) * kinds * kindBytes) {
		return block
	}
	return block.AsCleanupMatch()
}

// Deletion compiles the fields that say when and how a DeletingPolicy deletes.
func Deletion(spec cursor.Node) *program.Work { return compileDeletion(spec, true) }

func compileDeletion(spec cursor.Node, mayBeExtended bool) *program.Work {
	written := spec.Field("schedule").Required()
	work := &program.Work{
		Propagation: spec.Field("deletionPropagationPolicy").OneOf("Foreground", "Background", "Orphan"), Schedule: written.String(),
	}
	parsed, err := schedule.Parse(work.Schedule)
	switch {
	case work.Schedule == "": // That has been reported.
	case err != nil:
		written.ValueErrorf("the schedule is not in cron format: %v", err).Suggest(`write five fields, such as "*/5 * * * *"`)
	case parsed.IsExtended && !mayBeExtended:
		written.ValueErrorf("the schedule is not in cron format: only a DeletingPolicy takes more than five fields, L, W, # or the weekday 7")
	}
	return work
}
