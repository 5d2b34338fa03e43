// Package verdict holds the outcome of an evaluation.
package verdict

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// Verdict is what the policies made of a request. Until it is cloned, it points
// into the request and the evaluator's arena.
type Verdict struct {
	UID, Kind, Namespace, Name string
	// Original is the object as it came, and Object what it became.
	Original, Object value.Value
	Rules            []Rule
	Violations       []Violation
	Details          []Detail
	Trace            []*trace.Step
	// Decided is false until a parsed request is evaluated: no evaluation must not pass for an allowed one.
	Decided bool
	Denied  bool
	// Exempt is set if the exemptions kept the request from every policy.
	Exempt bool
	// HasRemarks is set if some rule may add a warning or an audit annotation to the reply.
	HasRemarks bool
}

// Status is how a rule ended.
type Status uint8

// The statuses. A rule with None has no result.
const (
	None Status = iota
	Pass
	Fail
	Skip
	Error
)

func (s Status) String() string { return [...]string{"", "pass", "fail", "skip", "error"}[s] }

// Rule is the result of one rule.
type Rule struct {
	Policy *program.Policy
	Rule   *program.Rule
	Object value.Value // as it was after the rule
	// Message is empty for a pass, whose message is made only on demand.
	Message         string
	FirstViolation  int32
	ViolationCount  int32
	Detail          int32 // 1 + its place in Details, or 0
	PassingPattern  int32 // which alternative of an anyPattern passed
	Status          Status
	View            program.View
	Phase           program.Phase
	Denies, Audited bool
	Warns           bool // as if the policy had emitWarning
	// MayQuoteSecret is set if the policy's own message has variables, and the object is a Secret.
	MayQuoteSecret bool
}

// Violation is one place where an object breaks a rule.
type Violation struct {
	Path, Found, Expected string
	Check                 string // the Pod Security check, which is a constant
}

// Detail is what few results have.
type Detail struct {
	Exceptions      []*program.Policy
	Properties      value.Value
	Generated       value.Value // a list
	Target, Patched value.Value
	// Origins has, for each generated object, what it is a copy of. That need not be a stored object.
	Origins     []value.Value
	Subresource string // of the target
}

// IsEmpty reports whether there is nothing to keep.
func (d *Detail) IsEmpty() bool {
	return d.Exceptions == nil && !d.Properties.Exists() && !d.Generated.Exists() && !d.Target.Exists() && d.Origins == nil
}

// AddRule appends an empty result, which is valid until the next.
func (v *Verdict) AddRule() *Rule {
	v.Rules = append(v.Rules, Rule{})
	return &v.Rules[len(v.Rules)-1]
}

// DetailOf returns a rule's detail, which may be empty.
func (v *Verdict) DetailOf(rule *Rule) Detail {
	if rule.Detail == 0 {
		return Detail{}
	}
	return v.Details[rule.Detail-1]
}

// Allowed reports whether the request is admitted.
func (v *Verdict) Allowed() bool { return v.Decided && !v.Denied }

// ViolationsOf returns a rule's violations.
func (v *Verdict) ViolationsOf(rule *Rule) []Violation {
	return v.Violations[rule.FirstViolation:][:rule.ViolationCount]
}

// Name returns the rule's name under its view.
func (r *Rule) Name(arena *value.Arena) string { return r.View.RuleName(arena, r.Rule.Name) }

// MessageOf returns a copy of a rule's message, in Kyverno's words.
func (v *Verdict) MessageOf(arena *value.Arena, rule *Rule) string {
	switch validation := rule.Rule.Validation; {
	case rule.Status != Pass || rule.Message != "":
		return arena.Concat(rule.Message)
	case rule.Phase == program.Mutate:
		return mutatedMessage(arena, v.Kind, v.Namespace, v.Name)
	case rule.Phase == program.MutateExisting:
		target := v.DetailOf(rule).Target
		return mutatedMessage(arena, target.Get("kind").Str(), target.At("metadata", "namespace").Str(), target.At("metadata", "name").Str())
	case rule.Phase == program.Cleanup:
		return "the resource would be deleted"
	case validation == nil:
		return ""
	case validation.ForEach != nil:
		return "rule passed"
	case validation.PodSecurity != nil:
		return arena.Concat("Validation rule '", rule.Name(arena), "' passed.")
	case validation.AnyPattern:
		return arena.Concat("validation rule '", rule.Name(arena), "' anyPattern[", strconv.Itoa(int(rule.PassingPattern)), "] passed.")
	}
	return arena.Concat("validation rule '", rule.Name(arena), "' passed.")
}

func mutatedMessage(arena *value.Arena, kind, namespace, name string) string {
	if namespace == "" {
		return arena.Concat("mutated ", kind, "/", name)
	}
	return arena.Concat("mutated ", kind, "/", name, " in namespace ", namespace)
}

// Reset empties the verdict, and keeps its memory unless that is large.
func (v *Verdict) Reset() {
	const keep = 16 << 10
	clear(v.Rules)
	clear(v.Violations)
	clear(v.Details)
	if cap(v.Rules) > keep || cap(v.Violations) > keep {
		v.Rules, v.Violations, v.Details = nil, nil, nil
	}
	*v = Verdict{Rules: v.Rules[:0], Violations: v.Violations[:0], Details: v.Details[:0]}
}

// Clone returns a verdict that shares only the policies with v.
func (v *Verdict) Clone() Verdict {
	clone := *v
	clone.Rules, clone.Violations = slices.Clone(v.Rules), slices.Clone(v.Violations)
	texts := []*string{&clone.UID, &clone.Kind, &clone.Namespace, &clone.Name}
	var copier value.Copier
	clone.Original, clone.Object = copier.Copy(v.Original), copier.Copy(v.Object)
	for i := range clone.Rules {
		rule := &clone.Rules[i]
		rule.Object, texts = copier.Copy(rule.Object), append(texts, &rule.Message)
	}
	for i := range clone.Violations {
		violation := &clone.Violations[i]
		texts = append(texts, &violation.Path, &violation.Found, &violation.Expected)
	}
	clone.Details = slices.Clone(v.Details)
	for i := range clone.Details {
		detail := &clone.Details[i]
		for _, part := range [...]*value.Value{&detail.Properties, &detail.Generated, &detail.Target, &detail.Patched} {
			*part = copier.Copy(*part)
		}
		detail.Origins, texts = copier.Copy(value.OfItems(detail.Origins)).Items(), append(texts, &detail.Subresource)
	}
	for _, text := range texts {
		*text = strings.Clone(*text)
	}
	return clone
}
