package celpolicy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/prefetch"
	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// base is what every kind has: what it matches, its conditions and its variables.
type base struct {
	celexpr.Scope
	constraints constraints
	conditions  []*celexpr.Expression
	annotations []annotation
	// phase is the one that the kind is for. Its rule may take part in another too.
	phase       program.Phase
	controllers program.Controllers
	// forPayloads is set in JSON mode, where the object need not be Kubernetes'.
	forPayloads bool
	// skipsOnError is set if, under Ignore, conditions that do not fit the object give a skip.
	skipsOnError bool
}

type annotation struct {
	key   string
	value *celexpr.Expression
}

// compileBase compiles the fields of spec that it knows. The caller has checked which are allowed.
func compileBase(spec cursor.Node, p *program.Policy, phase program.Phase) base {
	const longestTimeout = 30
	b := base{phase: phase}
	b.Native, b.Generates, b.HasNamespace = p.ID.Group == kubernetesGroup, phase == program.Generate, p.ID.Namespace != ""
	b.VerifiesImages = strings.HasSuffix(p.ID.Kind, "ImageValidatingPolicy")
	if b.VerifiesImages {
		b.ImageNames = imageNamesOf(spec.Value)
	}
	evaluation := spec.Field("evaluation")
	p.Admission, p.Background = isEnabled(evaluation.Field("admission"), true), isEnabled(evaluation.Field("background"), true)
	if mode := evaluation.Field("mode"); isRefusedMode(spec) {
		mode.Refuse("the " + mode.Value.Str() + " mode")
		return b
	}
	b.forPayloads = evaluation.Field("mode").OneOf("Kubernetes", "JSON") == "JSON"
	if spec.Field("failurePolicy").OneOf("Fail", "Ignore") == "Ignore" {
		p.FailurePolicy = program.FailOpen
	}
	spec.Field("webhookConfiguration").Allow("timeoutSeconds")
	p.TimeoutSeconds = uint8(min(max(spec.Field("webhookConfiguration").Field("timeoutSeconds").Int(1, longestTimeout), 0), longestTimeout))
	b.constraints = compileConstraints(spec.Field("matchConstraints"))
	b.constraints.spendOnTriggers(spec.Field("matchConstraints"), p)
	b.constraints.findPodOperations()
	if b.constraints.rules == nil && !b.forPayloads {
		spec.Field("matchConstraints").Errorf("Required value: a matchConstraints with at least one resource rule is required")
	}
	if p.ID.Group == kyvernoGroup && phase.DecidesAdmission() {
		b.controllers = compileControllers(spec.Field("autogen"), &b.constraints)
	}
	b.compileVariables(spec.Field("variables"))
	prefetch.AddSlice(&spec.Report().Own, b.Variables)
	b.conditions = compileConditions(&b.Scope, spec.Field("matchConditions"))
	b.compileAnnotations(spec.Field("auditAnnotations"))
	return b
}

func isRefusedMode(spec cursor.Node) bool {
	return slices.Contains([]string{"Envoy", "HTTP"}, spec.Value.At("evaluation", "mode").Str())
}

func isEnabled(n cursor.Node, fallback bool) bool {
	n.Allow("enabled")
	return n.Field("enabled").Bool(fallback)
}

func (b *base) compileVariables(n cursor.Node) {
	for _, item := range n.Items() {
		item.Allow("name", "expression")
		name := item.Field("name").Required().String()
		if slices.ContainsFunc(b.Variables, func(v celexpr.Variable) bool { return v.Name == name }) {
			item.Field("name").ValueErrorf("another variable is already named %q", name)
		}
		b.Variables = append(b.Variables, celexpr.Variable{Name: name, Expression: b.Compile(item.Field("expression"), celexpr.Anything)})
	}
}

func compileConditions(scope *celexpr.Scope, n cursor.Node) (conditions []*celexpr.Expression) {
	for _, item := range n.Items() {
		item.Allow("name", "expression")
		_ = item.Field("name").String()
		conditions = append(conditions, scope.Compile(item.Field("expression"), celexpr.Bool))
	}
	return conditions
}

func (b *base) compileAnnotations(n cursor.Node) {
	for _, item := range n.Items() {
		item.Allow("key", "valueExpression")
		b.annotations = append(b.annotations, annotation{item.Field("key").Required().String(), b.Compile(item.Field("valueExpression"), celexpr.String)})
	}
}

// install adds the policy's rule, and widens its bounds to what the rule matches.
func (b *base) install(p *program.Policy, script program.Script) {
	rule := program.Rule{Phases: b.phase, Script: script, Confidential: true}
	if b.phase == program.Validate {
		rule.Validation = new(program.Validation)
	}
	p.Rules = append(p.Rules, rule)
	p.Bounds.Phases |= b.phase
	anyKind := b.forPayloads
	for _, trigger := range script.Triggers() {
		// A subresource's request may be of another kind than its resource.
		anyKind = anyKind || trigger.Resource == "*" || trigger.Kind.Subresource != ""
		p.Bounds.Operations, p.Bounds.Kinds = p.Bounds.Operations|trigger.Operations, append(p.Bounds.Kinds, admission.KeyOfKind(trigger.Resource))
	}
	slices.Sort(p.Bounds.Kinds)
	p.Bounds.Kinds = slices.Compact(p.Bounds.Kinds)
	if anyKind || !namesBuiltIns(&b.constraints) {
		p.Bounds.Kinds = nil
	}
	if b.forPayloads {
		p.Bounds.Operations = admission.AnyOperation
	}
	if p.ID.Namespace != "" {
		p.Bounds.Namespaces = []string{p.ID.Namespace}
	}
}

// namesBuiltIns reports whether each plural is sure to have the stem of its kind, by which the index files it.
func namesBuiltIns(c *constraints) bool {
	return !slices.ContainsFunc(c.rules, func(rule resourceRule) bool {
		return slices.ContainsFunc(rule.groups, func(group string) bool { return group == "*" || strings.Contains(group, ".") })
	})
}

// Needs implements [program.Script].
func (b *base) Needs() program.Needs {
	if b.constraints.namespaceSelector != nil {
		return b.Scope.Needs | program.NeedsNamespaceLabels
	}
	return b.Scope.Needs
}

// Triggers implements [program.Script].
func (b *base) Triggers() []program.Trigger {
	return slices.Concat(b.constraints.triggers(), b.controllerTriggers(program.InJobTemplate), b.controllerTriggers(program.InTemplate))
}

func (b *base) controllerTriggers(view program.View) (triggers []program.Trigger) {
	for i, kind := range program.ControllerKinds {
		if (b.controllers & (1 << i)).View() == view {
			triggers = append(triggers, program.Trigger{
				Kind: match.Kind{Group: kind.Group, Version: kind.Version}, Resource: admission.Plural(kind.Kind), Operations: b.constraints.rules[0].operations,
			})
		}
	}
	return triggers
}

// Matches implements [eval.Script].
func (b *base) Matches(s eval.Session) (bool, error) {
	request, recorder := s.Request(), s.Env().Trace
	if b.forPayloads || request.IsPayload {
		return b.forPayloads && !request.FromAPIServer, nil
	}
	isPod := request.IsForPods && b.constraints.podOperations&request.Operation != 0
	isController := b.controllers&s.Controller() != 0 && b.constraints.rules[0].operations&request.Operation != 0
	if !isPod && !isController && !b.constraints.hasRuleFor(s) {
		recorder.Note(trace.Match, "match", "false", "no resource rule has the request's resource and operation")
		return false, nil
	}
	selected, err := b.constraints.selects(s)
	if !selected {
		recorder.Note(trace.Match, "match", "false", "a selector does not select the object")
	} else if err == nil {
		recorder.Note(trace.Match, "match", "true", "")
	}
	return selected, err
}

// MatchesVersion implements [eval.Versioned].
func (b *base) MatchesVersion(s eval.Session, group, version string) bool {
	t := b.constraints.targetOf(s)
	t.resource.Group, t.resource.Version = group, version
	return anyCovers(b.constraints.rules, &t)
}

// viewOf is how the policy sees the request's object.
func (b *base) viewOf(s eval.Session) program.View {
	return cmp.Or((b.controllers & s.Controller()).View(), s.View())
}

func (b *base) inputsOf(s eval.Session) *celexpr.Inputs {
	inputs := new(celexpr.Inputs)
	b.fillInputs(s, inputs)
	return inputs
}

// fillInputs takes empty ones.
func (b *base) fillInputs(s eval.Session, inputs *celexpr.Inputs) {
	inputs.OldObject, inputs.Exceptions = s.Request().OldObject, noExceptions
	// What follows a deletion still reads its trigger as the object.
	if s.Subject().Operation != admission.Delete || b.phase == program.Generate || b.phase == program.MutateExisting {
		inputs.Object = s.Subject().Object
	}
	if view := b.viewOf(s); view != program.Direct {
		inputs.View = celexpr.View{
			Object: through(s, view, inputs.Object), OldObject: through(s, view, inputs.OldObject),
			IsSet: true, IsForMutation: b.phase == program.Mutate,
		}
	}
}

// allHold is false if one condition is, whatever errors the others give.
func allHold(f *celexpr.Frame, conditions []*celexpr.Expression) (bool, error) {
	var firstErr error
	for _, condition := range conditions {
		holds, err := f.Bool(condition)
		if err == nil && !holds {
			return false, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return firstErr == nil, firstErr
}

var (
	passed     = eval.Outcome{Status: verdict.Pass, Message: "success"}
	notMatched = eval.Outcome{Status: verdict.Skip, Message: "the match conditions are not met"}
)

const conditionsFailed = "failed to evaluate the match conditions"

// begin takes a policy of Kyverno's through its exceptions and conditions. If
// it gives an outcome, that is the policy's. It fills inputs.
func (b *base) begin(s eval.Session, inputs *celexpr.Inputs) (f *celexpr.Frame, out eval.Outcome) {
	f = celexpr.FrameOf(s)
	b.fillInputs(s, inputs)
	if s.HasAttached() {
		out = applyExceptions(s, f, inputs)
	}
	if out.Status == verdict.None {
		out = b.enter(s, f, inputs, b.conditions)
	}
	return f, out
}

func (b *base) enter(s eval.Session, f *celexpr.Frame, inputs *celexpr.Inputs, conditions []*celexpr.Expression) eval.Outcome {
	f.Bind(inputs, b.Variables)
	hold, err := allHold(f, conditions)
	switch {
	case err != nil:
		out := s.Errored(conditionsFailed, err)
		if b.skipsOnError && !s.FailsClosed() && !eval.IsOutage(err) {
			out.Status = verdict.Skip
		}
		return out
	case !hold:
		return notMatched
	}
	return eval.Outcome{}
}

// annotate makes the audit annotations the result's properties.
func (b *base) annotate(s eval.Session, f *celexpr.Frame, out eval.Outcome) eval.Outcome {
	for i := 0; i < len(b.annotations) && out.Status != verdict.Error; i++ {
		text, err := f.String(b.annotations[i].value)
		// Its error must not turn a denial into something that Ignore lets through.
		if err != nil && (out.Status != verdict.Fail || s.FailsClosed()) {
			return s.Errored("failed to evaluate the audit annotation "+b.annotations[i].key, err)
		}
		if detail := s.Detail(); text != "" {
			detail.Properties = s.Env().Arena.With(detail.Properties, b.annotations[i].key, value.OfString(text))
		}
	}
	return out
}
