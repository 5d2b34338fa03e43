package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/policy/schedule"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

// Scan judges a stored object, given as a request to create it, by the policies
// that run in the background. A mutating policy in CEL fails if it would change the object.
func (s *Set) Scan(ctx context.Context, request *Request, options Options, result *Result) {
	s.evaluate(ctx, request, options, result, program.AdmissionPhases, eval.Scanning)
}

// Plan computes, without doing it, what the generate, mutate-existing and
// cleanup rules ask for once the request's object is stored.
func (s *Set) Plan(ctx context.Context, request *Request, options Options, result *Result) {
	s.evaluate(ctx, request, options, result, program.WritingPhases, eval.Planning)
}

// Match gives a pass for each rule of [Set.Plan] whose match and exclude blocks
// select the request, and runs nothing else. Of the object, it needs only the metadata.
func (s *Set) Match(ctx context.Context, request *Request, options Options, result *Result) {
	s.evaluate(ctx, request, options, result, program.WritingPhases, eval.Matching)
}

// Background is what a policy does outside admission.
type Background struct {
	// Scanned are the kinds that [Set.Scan] judges. It is nil if the policy is not for scans.
	Scanned []Trigger
	// Namespaces, unless it is nil, are the only ones whose objects the policy can match.
	Namespaces []string
	Jobs       []Job
}

// Job describes a rule that writes objects.
type Job struct {
	Rule
	// Triggers are the requests that set it off, or the kinds that it cleans up.
	Triggers []Trigger
	// Requests are those of Triggers that a watch of stored objects cannot stand in for.
	Requests []Trigger
	// Writes are the kinds that it makes or changes, and Reads those that it
	// copies. Kinds that an expression decides are missing.
	Writes, Reads []Trigger

	// Existing also runs it for the objects that are older than the policy. With OnlyExisting, nothing else does.
	Existing, OnlyExisting bool
	// SeesOwnWrites lets the writes of background work set it off.
	SeesOwnWrites bool
	// ReadsRequest is set if what it writes depends on the user or the old object.
	ReadsRequest bool
	// Varies is set if it may read the clock or make random text.
	Varies bool

	Synchronize, ServerSideApply bool
	// Orphan keeps the generated objects when the rule goes, and OrphanClones those that are copies.
	Orphan, OrphanClones bool

	// Schedule is a cleanup's, in cron's format, and Propagation its deletionPropagationPolicy.
	Schedule, Propagation string
}

// NextRun returns when a cleanup is first due after a time. It is the zero time if that is never, or the job is no cleanup.
func (j *Job) NextRun(after time.Time) time.Time {
	parsed, err := schedule.Parse(j.Schedule)
	if err != nil {
		return time.Time{}
	}
	return parsed.Next(after)
}

// Background describes the policy's work outside admission. One that does not compile has none.
func (p *Policy) Background() Background {
	compiled := p.program
	b := Background{Namespaces: slices.Clone(compiled.Bounds.Namespaces)}
	var scanned []program.Trigger
	for i := 0; i < len(compiled.Rules) && compiled.Broken == ""; i++ {
		rule := &compiled.Rules[i]
		scanned = append(scanned, compiled.TriggersOf(rule, compiled.ScannedPhases(rule))...)
		work, phase := rule.Work, rule.Phases&program.WritingPhases
		if work == nil {
			continue
		}
		b.Jobs = append(b.Jobs, Job{
			Rule:     Rule{rule.Name, ruleTypes[phase]},
			Triggers: exportTriggers(compiled.TriggersOf(rule, phase), admission.AnyOperation),
			Requests: exportTriggers(compiled.RequestsOf(rule, phase), admission.AnyOperation),
			Writes:   kindsAsTriggers(work.Writes), Reads: kindsAsTriggers(work.Reads),
			Existing: work.Existing, OnlyExisting: work.OnlyExisting, SeesOwnWrites: work.SeesOwnWrites,
			ReadsRequest: work.ReadsRequest, Varies: work.Varies,
			Synchronize: work.Synchronize, ServerSideApply: work.ServerSideApply, Orphan: work.Orphan, OrphanClones: work.OrphanClones,
			Schedule: work.Schedule, Propagation: work.Propagation,
		})
	}
	b.Scanned = exportTriggers(scanned, admission.Create)
	return b
}

func kindsAsTriggers(kinds []match.Kind) (triggers []Trigger) {
	for _, k := range kinds {
		triggers = append(triggers, Trigger{Group: k.Group, Version: k.Version, Kind: k.Kind, Subresource: k.Subresource})
	}
	return triggers
}

// Origin names an object. One that a cluster holds has a UID.
type Origin struct {
	APIVersion, Kind, Subresource string
	Namespace, Name, UID          string
}

func exportOrigin(object value.Value, subresource string) Origin {
	text := func(path ...string) string { return strings.Clone(object.At(path...).Str()) }
	return Origin{text("apiVersion"), text("kind"), strings.Clone(subresource), text("metadata", "namespace"), text("metadata", "name"), text("metadata", "uid")}
}
