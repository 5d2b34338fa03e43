package compile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// maxRules bounds the rules of one policy.
const maxRules = 10_000

// compileRules compiles a ClusterPolicy or a Policy.
func compileRules(root cursor.Node, p *program.Policy) {
	spec := root.Field("spec").Required()
	if !spec.Allow("rules", "applyRules", "failurePolicy", "validationFailureAction", "validationFailureActionOverrides",
		"emitWarning", "admission", "background", "schemaValidation", "webhookTimeoutSeconds", "webhookConfiguration",
		"mutateExistingOnPolicyUpdate", "generateExisting", "generateExistingOnPolicyUpdate", "useServerSideApply") {
		return
	}
	p.ApplyOne = spec.Field("applyRules").OneOf("All", "One") == "One"
	p.EmitWarning = spec.Field("emitWarning").Bool(false)
	p.Admission = spec.Field("admission").Bool(true)
	p.Background = spec.Field("background").Bool(true)
	compileWebhookSettings(spec, p)
	p.Action = compileAction(spec.Field("validationFailureAction"), spec.Field("validationFailureActionOverrides"))
	for _, key := range []string{"schemaValidation", "mutateExistingOnPolicyUpdate", "generateExisting", "generateExistingOnPolicyUpdate", "useServerSideApply"} {
		spec.Field(key).Bool(false)
	}
	// Kyverno refuses the field, but goes on running a policy that was stored with it.
	if old := spec.Field("generateExistingOnPolicyUpdate"); old.IsSet() && !p.Stored {
		old.Errorf("generateExistingOnPolicyUpdate is no longer read").Suggest("write generateExisting under generate")
	}

	nodes := spec.Field("rules").Items()
	if len(nodes) > maxRules {
		spec.Field("rules").Errorf("a policy can have at most %d rules", maxRules)
		return
	}
	p.Rules = make([]program.Rule, len(nodes))
	seen := map[string]bool{}
	checks := newChecker(root, p)
	for i, n := range nodes {
		firstUse := len(n.Report().Uses)
		n.Report().Reads = cursor.Reads{}
		p.Rules[i] = compileRule(n)
		if rule := &p.Rules[i]; rule.Phases.WritesObjects() {
			rule.Work = workOf(spec.Value, n.Value, rule, p, n.Report().Reads)
		}
		KeepForPrefetch(n.Report(), p, &p.Rules[i])
		checks.add(n, &p.Rules[i], firstUse)
		if name := p.Rules[i].Name; seen[name] && name != "" {
			n.Field("name").ValueErrorf("another rule of this policy is already named %q", name)
		}
		seen[p.Rules[i].Name] = true
	}
	checks.run()
	inheritOverrides(p)
	addControllers(root, nodes, p)
	p.Bounds = boundsOf(p)
}

func compileWebhookSettings(spec cursor.Node, p *program.Policy) {
	const longestTimeout = 30
	webhook := spec.Field("webhookConfiguration")
	webhook.Allow("failurePolicy", "timeoutSeconds", "matchConditions")
	timeout := cmp.Or(webhook.Field("timeoutSeconds").Int(1, longestTimeout), spec.Field("webhookTimeoutSeconds").Int(1, longestTimeout))
	p.TimeoutSeconds, p.FailurePolicy = uint8(min(max(timeout, 0), longestTimeout)), program.FailClosed
	compileMatchConditions(webhook.Field("matchConditions"), p)
	if cmp.Or(webhook.Field("failurePolicy").OneOf("Fail", "Ignore"), spec.Field("failurePolicy").OneOf("Fail", "Ignore")) == "Ignore" {
		p.FailurePolicy = program.FailOpen
	}
}

func compileAction(mode, overrides cursor.Node) program.Action {
	action := program.Action{Mode: CompileMode(mode)}
	for _, item := range overrides.Items() {
		item.Allow("action", "namespaces", "namespaceSelector")
		action.Overrides = append(action.Overrides, program.Override{
			Namespaces: item.Field("namespaces").Strings(),
			Selector:   match.CompileSelector(item.Field("namespaceSelector")),
			Mode:       CompileMode(item.Field("action").Required()),
		})
	}
	return action
}

// inheritOverrides lets the policy's overrides relax a rule that says Enforce and has none of its own, as Kyverno's
// webhook does. They never make a rule that says Audit enforce.
func inheritOverrides(p *program.Policy) {
	for i := range p.Rules {
		if v := p.Rules[i].Validation; v != nil && v.Action.Mode == program.Enforce && v.Action.Overrides == nil {
			v.Action.Overrides = p.Action.Overrides
		}
	}
}

// CompileMode reads Audit or Enforce.
func CompileMode(n cursor.Node) program.Mode {
	written := n.Value.Str()
	if slices.Contains([]string{"audit", "enforce"}, written) {
		n.Warnf("%q is an old spelling", written).Suggest("write %s", strings.ToUpper(written[:1])+written[1:])
	} else {
		written = n.OneOf("Audit", "Enforce")
	}
	return map[string]program.Mode{"audit": program.Audit, "enforce": program.Enforce}[strings.ToLower(written)]
}
