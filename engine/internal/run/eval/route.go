package eval

import (
	"errors"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// One request can reach Stile by several webhooks. This file keeps each rule to one of them.

// Route is engine.Route.
type Route struct {
	Once, Reinvoked                        bool
	ClusterConditions, NamespaceConditions bool
	Converted                              bool
	PreferredVersions                      string
}

// Conditions are [program.Conditions] that can run.
type Conditions interface {
	Hold(Session) (bool, error)
}

// Versioned is a [Script] that matches by the versions of a resource.
type Versioned interface {
	// MatchesVersion reports whether it would match the request's resource in another version.
	MatchesVersion(s Session, group, version string) bool
}

// isOnRoute reports whether the running policy belongs to the webhook that was called.
func (e *Evaluator) isOnRoute() bool {
	policy, route, only := e.policy, &e.options.Route, &e.options.Only
	hasConditions := policy.MatchConditions != nil
	switch {
	case only.Name != "" && *only != policy.ID:
		return false
	case (route.Once && !policy.MutatesOnce) || (route.Reinvoked && policy.MutatesOnce):
		return false
	case route.ClusterConditions:
		return hasConditions && policy.ID.Namespace == ""
	case route.NamespaceConditions:
		return hasConditions && policy.ID.Namespace != ""
	}
	return !hasConditions || only.Name != ""
}

// shouldRun reports whether e.rule is to run on this review. If that cannot be told, it records the error.
func (e *Evaluator) shouldRun() bool {
	if e.policy.ApplyOne && e.applied.covers(e.rule) {
		return false
	}
	e.env.Meter.Start(e.ctx, &e.arena)
	if e.options.Route.Converted && e.runsInOtherVersion() {
		return false
	}
	if e.policy.Broken != "" && !e.concernsStandIn() {
		return false
	}
	if e.policy.MatchConditions == nil || e.options.Only.Name != "" {
		return true
	}
	// The conditions cost nothing on a request that no rule matches.
	if matched, _ := e.matches(); !matched {
		return false
	}
	hold, err := e.conditionsHold()
	if err != nil && !e.isPinning() {
		e.firstViolation, e.mayQuoteSecret = len(e.Verdict.Violations), false
		e.beginRule()
		e.startScope()
		failure := Session{e}.Errored("failed to evaluate the match conditions", err)
		e.endStep(e.record(failure))
	}
	return hold
}

// webhookConditions are evaluated once for all of a policy's rules, as the API server would.
type webhookConditions struct {
	isKnown, hold bool
	err           error
}

var errNoCEL = errors.New("the program does not import engine/cel")

func (e *Evaluator) conditionsHold() (bool, error) {
	c := &e.webhookConditions
	if !c.isKnown {
		*c = webhookConditions{isKnown: true, err: errNoCEL}
		if conditions, ok := e.policy.Conditions.(Conditions); ok {
			c.hold, c.err = conditions.Hold(Session{e})
		}
	}
	return c.hold, c.err
}

// runsInOtherVersion reports whether another webhook shows the request to e.rule.
func (e *Evaluator) runsInOtherVersion() bool {
	sent, converted := e.request.Value.Get("requestResource"), e.request.Value.Get("resource")
	if sent.Len() == 0 || value.Equal(sent, converted) {
		return true
	}
	if e.wouldRunIn(sent.Get("group").Str(), sent.Get("version").Str()) {
		return true
	}
	for rest := e.options.Route.PreferredVersions; rest != ""; {
		var version string
		version, rest, _ = strings.Cut(rest, ".")
		if e.wouldRunIn(converted.Get("group").Str(), version) {
			return true
		}
	}
	return false
}

func (e *Evaluator) wouldRunIn(group, version string) bool {
	if !e.policy.ApplyOne {
		return e.matchesVersion(e.rule, group, version)
	}
	// Rules of which only one may apply must all be on one webhook.
	for i := range e.policy.Rules {
		if rule := &e.policy.Rules[i]; rule.Phases.Has(e.phase) && e.matchesVersion(rule, group, version) {
			return true
		}
	}
	return false
}

// otherVersion is room for a request as it would be in another version.
type otherVersion struct {
	request admission.Request
	subject match.Subject
}

func (e *Evaluator) matchesVersion(rule *program.Rule, group, version string) bool {
	if rule.Match == nil {
		script, ok := rule.Script.(Versioned)
		return ok && script.MatchesVersion(Session{e}, group, version)
	}
	other := &e.otherVersion
	other.request, other.subject = *e.request, e.subject
	other.subject.Request = &other.request
	// A Scale keeps its own version, whatever its parent's.
	if kind := &other.request.Kind; kind.Group == other.request.Parent.Group {
		kind.Group, kind.Version = group, version
	}
	other.request.Parent.Group, other.request.Parent.Version = group, version
	miss, err := rule.Match.Matches(&other.subject)
	*other = otherVersion{}
	// With an error the question is open, so the rule runs here too.
	return miss == match.Hit && err == nil
}
