package celpolicy

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// exception exempts a request from policies or, if it lists images or values, hands them those.
type exception struct {
	base
	policies       []program.ID // with only a kind and a name
	images, values []string
	expires        time.Time
	reportsPass    bool
	// priority chooses whose reportResult counts, if several exceptions apply.
	priority int
	clauses  match.Clauses
}

const priorityLabel = "polex.kyverno.io/priority"

var noExceptions = value.MustParse(`{"allowedImages": [], "allowedValues": []}`)

func compileException(spec cursor.Node, p *program.Policy) {
	spec.Allow("policyRefs", "matchConditions", "images", "allowedValues", "reportResult", "expiresAt", "properties", "evaluationMode")
	x := &exception{images: spec.Field("images").Strings(), values: spec.Field("allowedValues").Strings()}
	x.conditions, x.reportsPass = compileConditions(&x.Scope, spec.Field("matchConditions")), spec.Field("reportResult").OneOf("skip", "pass") == "pass"
	x.clauses = clausesOfConditions(x.conditions)
	spec.Field("evaluationMode").OneOf("Kubernetes", "JSON")
	if written := spec.Field("expiresAt"); written.String() != "" {
		var err error
		x.expires, err = time.Parse(time.RFC3339, written.String())
		if err != nil {
			written.ValueErrorf("expiresAt must be a time such as 2030-01-31T00:00:00Z")
		}
	}
	root, _ := spec.Parent()
	// As in Kyverno, a label that is no positive number gives none.
	priority, err := strconv.Atoi(root.Value.At("metadata", "labels", priorityLabel).Str())
	if err == nil {
		x.priority = max(priority, 0)
	}
	p.Exception = &program.Exception{Script: x}
	for _, item := range spec.Field("policyRefs").Items() {
		item.Allow("name", "kind")
		id := program.ID{Kind: item.Field("kind").Required().String(), Name: item.Field("name").Required().String()}
		if !strings.HasSuffix(id.Kind, "Policy") {
			item.Field("kind").Warnf("%q is not a kind of policy, so this exempts nothing", id.Kind)
		}
		x.policies = append(x.policies, id)
		p.Exception.From = append(p.Exception.From, program.Exempted{Policy: id.Name})
	}
	if x.policies == nil {
		spec.Field("policyRefs").Errorf("policyRefs must name at least one policy")
	}
}

// names reports whether the exception is for a policy, and still in force. It reaches that name in every namespace.
func (x *exception) names(policy program.ID) bool {
	hasExpired := !x.expires.IsZero() && time.Now().After(x.expires)
	return !hasExpired && slices.Contains(x.policies, program.ID{Kind: policy.Kind, Name: policy.Name})
}

// applyExceptions sees a controller as it is, not through the policy's view.
func applyExceptions(s eval.Session, f *celexpr.Frame, inputs *celexpr.Inputs) eval.Outcome {
	var matched []*program.Policy
	isExempt := false
	for attached := s.FirstAttached(); attached != nil; attached = s.NextAttached() {
		x, ok := attached.Exception.Script.(*exception)
		if !ok || !x.names(s.Policy().ID) {
			continue
		}
		s.Env().Trace.Begin(trace.Exception, attached.ID.Name)
		f.Bind(&celexpr.Inputs{Object: inputs.Object, OldObject: inputs.OldObject, Exceptions: noExceptions}, nil)
		applies, err := allHold(f, x.conditions)
		s.Env().Trace.End(strconv.FormatBool(applies), "")
		if err != nil && eval.IsOutage(err) && !isExempt {
			return s.Errored("failed to match an exception", err)
		}
		// Conditions that do not fit the object exempt nothing.
		if applies {
			matched = append(matched, attached)
			isExempt = isExempt || (len(x.images) == 0 && len(x.values) == 0)
			inputs.Exceptions = withTexts(s, withTexts(s, inputs.Exceptions, "allowedImages", x.images), "allowedValues", x.values)
		}
	}
	if !isExempt {
		return eval.Outcome{}
	}
	s.Detail().Exceptions = matched
	return exempted(matched)
}

// exempted gives the result that the first exception of the highest priority asks for.
func exempted(matched []*program.Policy) eval.Outcome {
	var chosen *exception
	names := make([]string, len(matched))
	for i, attached := range matched {
		names[i] = attached.ID.Namespace + "/" + attached.ID.Name
		if x := attached.Exception.Script.(*exception); chosen == nil || x.priority > chosen.priority {
			chosen = x
		}
	}
	reason := " due to policy exception: " + strings.Join(names, ", ")
	if chosen.reportsPass {
		return eval.Outcome{Status: verdict.Pass, Message: "rule is passed" + reason}
	}
	return eval.Outcome{Status: verdict.Skip, Message: "rule is skipped" + reason}
}

func withTexts(s eval.Session, object value.Value, key string, texts []string) value.Value {
	if len(texts) == 0 {
		return object
	}
	items := slices.Clone(object.Get(key).Items())
	for _, text := range texts {
		items = append(items, value.OfString(text))
	}
	return s.Env().Arena.With(object, key, value.OfItems(items))
}
