package engine

import (
	"iter"

	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// Brief is what a host needs of a rule's result in order to count it.
type Brief struct {
	Policy *Policy
	// Place tells the rule from the policy's others. It is below [Policy.Places].
	Place  int
	Type   RuleType
	Status Status
	// Denies and Audit are as in [RuleResult].
	Denies, Audit bool
}

// Len returns how many results there are. During [Options.Timed], it is how many there are so far.
func (r *Result) Len() int { return len(r.verdict().Rules) }

// Briefs yields each of [Result.Rules] in brief, with its index. It allocates nothing.
func (r *Result) Briefs() iter.Seq2[int, Brief] {
	return func(yield func(int, Brief) bool) {
		results, at := r.verdict().Rules, 0
		for i := range results {
			result := &results[i]
			rules := result.Policy.Rules
			// Rules run in order, so the search goes on from the last that was found.
			if at >= len(rules) || (i > 0 && results[i-1].Policy != result.Policy) {
				at = 0
			}
			for tries := len(rules); tries > 0 && &rules[at] != result.Rule; tries-- {
				if at++; at == len(rules) {
					at = 0
				}
			}
			brief := Brief{
				Policy: handleOf(result.Policy), Place: int(result.View)*len(rules) + at,
				Type: ruleTypes[result.Phase], Status: statuses[result.Status], Denies: result.Denies, Audit: result.Audited,
			}
			if !yield(i, brief) {
				return
			}
		}
	}
}

// Places returns the bound of [Brief.Place].
func (p *Policy) Places() int { return (int(program.InJobTemplate) + 1) * len(p.program.Rules) }

// RuleTraits are what a policy declares of one rule.
type RuleTraits struct {
	Rule
	// Enforces is set for a validate rule whose action is Enforce or Deny, wherever nothing overrides that.
	Enforces       bool
	VerifiesImages bool
}

// RuleAt describes the rule at a [Brief.Place]. Of a rule that does two things, Type is the later.
func (p *Policy) RuleAt(place int) RuleTraits {
	rules := p.program.Rules
	return p.traitsOf(&rules[place%len(rules)], program.View(place/len(rules)))
}

// RuleTraits yields the rules as written, then the controller rules, each once.
func (p *Policy) RuleTraits() iter.Seq[RuleTraits] {
	return func(yield func(RuleTraits) bool) {
		for rule, view := range p.program.AllRules() {
			if !yield(p.traitsOf(rule, view)) {
				return
			}
		}
	}
}

func (p *Policy) traitsOf(rule *program.Rule, view program.View) RuleTraits {
	traits := RuleTraits{Rule: Rule{Name: view.RuleName(nil, rule.Name)}, Enforces: p.enforces(rule), VerifiesImages: rule.VerifiesImages}
	for phase := range rule.Phases.Each() {
		traits.Type = ruleTypes[phase]
	}
	return traits
}

func (p *Policy) enforces(rule *program.Rule) bool {
	return rule.Phases.Has(program.Validate) && rule.Validation != nil && p.program.DeclaresEnforce(rule)
}

// Traits are what a policy declares of itself.
type Traits struct {
	// Enforces is set if some rule does: see [RuleTraits].
	Enforces bool
	// Background is set if it is for scans, and FailsClosed if its failure policy is Fail.
	Background, FailsClosed bool
	// Broken is set for a stored policy that did not compile.
	Broken bool
	// IsAttachment is set for an exception or a binding, which has no results of its own.
	IsAttachment bool
}

// Traits describes the policy.
func (p *Policy) Traits() Traits {
	compiled := p.program
	traits := Traits{
		Background: compiled.Background, FailsClosed: compiled.FailurePolicy == program.FailClosed,
		Broken: compiled.Broken != "", IsAttachment: compiled.Exception != nil,
	}
	for i := range compiled.Rules {
		traits.Enforces = traits.Enforces || p.enforces(&compiled.Rules[i])
	}
	return traits
}

// Note returns what [Policy.SetNote] was last given, or nil.
func (p *Policy) Note() any { return p.note.Load() }

// SetNote keeps a value of the host's with the policy, such as its counters, so that the host needs no look-up to find it.
// The engine never reads it. It is safe for concurrent use. As in an [atomic.Value], all of a policy's notes must have one type.
func (p *Policy) SetNote(note any) { p.note.Store(note) }

// AppendKind appends the kind of the request's object.
func (r *Request) AppendKind(dst []byte) []byte { return append(dst, r.request.Kind.Kind...) }

// Operation returns what the request does. Unlike [Request.Summary], it allocates nothing.
func (r *Request) Operation() Operation { return Operation(r.request.Operation.String()) }

// IsDryRun reports whether the request is to change nothing.
func (r *Request) IsDryRun() bool { return r.request.Value.Get("dryRun").IsTrue() }
