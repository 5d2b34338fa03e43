package engine

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/jsonpatch"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/reply"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// Result is the outcome of an evaluation. The zero Result is ready to be
// filled, and reusing one reuses its memory.
//
// It is valid until it is filled again, or until its [Request] or that
// request's body is reused; [Result.Clone] detaches it. What its methods return
// is the caller's to keep. It is not safe for concurrent use.
type Result struct {
	_         noCopy
	evaluator eval.Evaluator
	writer    reply.Writer
	host      hostAdapter
}

// noCopy makes go vet report a copy, which would share the original's memory.
type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

func (r *Result) verdict() *verdict.Verdict { return &r.evaluator.Verdict }

// Allowed reports whether the request is admitted. It is false before an evaluation.
func (r *Result) Allowed() bool { return r.verdict().Allowed() }

// Exempt reports whether [Options.Exemptions] kept the request from the policies.
func (r *Result) Exempt() bool { return r.verdict().Exempt }

// AppendReview appends the AdmissionReview that answers the request.
func (r *Result) AppendReview(dst []byte) []byte { return r.writer.AppendReview(dst, r.verdict()) }

// Message returns the text of a denial as Kyverno words it, or "" if the
// request is allowed.
func (r *Result) Message() string { return string(reply.AppendDenial(nil, r.verdict())) }

// Object returns the object after all mutations, as JSON. On a DELETE it is the
// old object.
func (r *Result) Object() []byte { return value.AppendJSON(nil, r.verdict().Object) }

// ObjectAfter returns the object as it was after the i-th of [Result.Rules].
func (r *Result) ObjectAfter(i int) []byte { return value.AppendJSON(nil, r.verdict().Rules[i].Object) }

// HasPatch reports whether the object was changed. It does not allocate.
func (r *Result) HasPatch() bool { return !value.Equal(r.verdict().Original, r.verdict().Object) }

// Patch returns the JSON Patch from the request's object to [Result.Object], or
// nil if they are equal.
func (r *Result) Patch() []byte {
	return new(jsonpatch.Differ).AppendPatch(nil, r.verdict().Original, r.verdict().Object)
}

// Clone returns a copy that is independent of r and of its request.
func (r *Result) Clone() *Result {
	clone := new(Result)
	clone.evaluator.Verdict = r.verdict().Clone()
	return clone
}

// Reset lets go of the request and the policies, and of any unusually large
// memory. Call it before a Result goes back to a pool.
func (r *Result) Reset() {
	r.evaluator.Reset()
	r.writer.Reset()
	r.host = hostAdapter{}
}

// Count returns how many rules ended with a status. It does not allocate.
func (r *Result) Count(status Status) int {
	count, wanted, rules := 0, slices.Index(statuses[:], status), r.verdict().Rules
	for i := range rules {
		if int(rules[i].Status) == wanted {
			count++
		}
	}
	return count
}

// Rules returns the result of each rule that matched, in the order that they
// ran. A rule that had nothing to judge, such as a pattern on a DELETE or a
// foreach without elements, has no result.
func (r *Result) Rules() []RuleResult {
	v := r.verdict()
	results := make([]RuleResult, len(v.Rules))
	for i := range v.Rules {
		rule := &v.Rules[i]
		results[i] = RuleResult{
			Policy:  handleOf(rule.Policy),
			Rule:    rule.Name(nil),
			Type:    ruleTypes[rule.Phase],
			Status:  statuses[rule.Status],
			Message: v.MessageOf(nil, rule),
			Denies:  rule.Denies,
			Audit:   rule.Audited,

			mayQuoteSecret: rule.MayQuoteSecret,
		}
		results[i].addDetail(v.DetailOf(rule))
		for _, violation := range v.ViolationsOf(rule) {
			results[i].Violations = append(results[i].Violations, exportViolation(violation))
		}
	}
	return results
}

// RuleResult is what one rule made of a request.
type RuleResult struct {
	Policy *Policy
	// Rule is the rule's name; a controller rule's starts with "autogen-".
	Rule    string
	Type    RuleType
	Status  Status
	Message string
	// Denies is true if this result alone denies the request: an Enforce rule
	// failed, or an error follows the failure policy Fail.
	Denies     bool
	Violations []Violation
	// Audit is true if the rule failed or gave an error, but only audits.
	Audit bool
	// Exceptions are those for which the rule was skipped.
	Exceptions []PolicyID
	// Properties are the rule's reportProperties.
	Properties map[string]string
	// Generated are the objects that a generate rule would make, as JSON.
	// With [StatusError], they are those of its parts that did not fail.
	Generated [][]byte
	// Target and PatchedTarget are an existing object before and after a
	// mutateExisting rule, as JSON. Such a rule has a result for each target.
	Target        []byte
	PatchedTarget []byte
	// Origins has one item for each of Generated, which has a UID if that is a copy of it, or else one for Target.
	Origins []Origin

	mayQuoteSecret bool
}

// PublicMessage is Message, unless that is the policy's own and may quote a Secret that was judged or looked up.
func (r *RuleResult) PublicMessage() string {
	if r.mayQuoteSecret {
		return reply.InPlaceOfSecret
	}
	return r.Message
}

func (r *RuleResult) addDetail(detail verdict.Detail) {
	for _, exception := range detail.Exceptions {
		r.Exceptions = append(r.Exceptions, PolicyID(exception.ID))
	}
	for _, property := range detail.Properties.Members() {
		if r.Properties == nil {
			r.Properties = map[string]string{}
		}
		r.Properties[strings.Clone(property.Key)] = exportText(property.Value)
	}
	for i, object := range detail.Generated.Items() {
		r.Generated, r.Origins = append(r.Generated, value.AppendJSON(nil, object)), append(r.Origins, exportOrigin(detail.Origins[i], ""))
	}
	if detail.Target.Exists() {
		r.Target, r.PatchedTarget = value.AppendJSON(nil, detail.Target), value.AppendJSON(nil, detail.Patched)
		r.Origins = []Origin{exportOrigin(detail.Target, detail.Subresource)}
	}
}

// Status is how a rule ended.
type Status string

// The statuses, spelt as in a PolicyReport.
const (
	StatusPass  Status = "pass"
	StatusFail  Status = "fail"
	StatusSkip  Status = "skip"
	StatusError Status = "error"
)

var statuses = [...]Status{verdict.Pass: StatusPass, verdict.Fail: StatusFail, verdict.Skip: StatusSkip, verdict.Error: StatusError}

// Violation is one place where an object breaks a rule.
type Violation struct {
	// Path is the JSON Pointer of the place in the object. It is "" if the rule
	// judges something that is not one place in it, as most deny conditions do.
	Path string
	// Found is the value there as JSON, cut if it is long; "" if there is none;
	// and "(hidden)" if the object is a Secret.
	Found string
	// Expected says what the rule wants there.
	Expected string
	// Check is the ID of the Pod Security check, for a podSecurity rule.
	Check string
}

func exportViolation(v verdict.Violation) Violation {
	return Violation{Path: strings.Clone(v.Path), Found: strings.Clone(v.Found), Expected: strings.Clone(v.Expected), Check: v.Check}
}
