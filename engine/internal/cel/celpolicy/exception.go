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
}

var noExceptions = value.MustParse(`{"allowedImages": [], "allowedValues": []}`)

func compileException(spec cursor.Node, p *program.Policy) {
	spec.Allow("policyRefs", "matchConditions", "images", "allowedValues", "reportResult", "expiresAt", "properties", "evaluationMode")
	x := &exception{images: spec.Field("images").Strings(), values: spec.Field("allowedValues").Strings()}
	x.conditions, x.reportsPass = compileConditions(&x.Scope, spec.Field("matchConditions")), spec.Field("reportResult").OneOf("skip", "pass") == "pass"
	spec.Field("evaluationMode").OneOf("Kubernetes", "JSON")
	if written := spec.Field("expiresAt"); written.String() != "" {
		var err error
		x.expires, err = time.Parse(time.RFC3339, written.String())
		if err != nil {
			written.ValueErrorf("expiresAt must be a time such as 2030-01-31T00:00:00Z")
		}
	}
	p.Exception = &program.Exception{Script: x}
	for _, item := range spec.Field("policyRefs").Items() {
		item.Allow("name", "kind")
		id := program.ID{Kind: item.Field("kind").Required().String(), Name: item.Field("name").Required().String()}
		if !strings.HasSuffix(id.Kind, "Policy") {
			item.Field("kind").Warnf("%q is not a kind of policy, so this exempts nothing", id.Kind)
		}
		from := program.Exempted{Policy: id.Name}
		if strings.HasPrefix(id.Kind, "Namespaced") {
			from.Namespace = p.ID.Namespace
		}
		x.policies, p.Exception.From = append(x.policies, id), append(p.Exception.From, from)
	}
	if x.policies == nil {
		spec.Field("policyRefs").Errorf("policyRefs must name at least one policy")
	}
}

// applyExceptions sees a controller as it is, not through the policy's view.
func applyExceptions(s eval.Session, f *celexpr.Frame, inputs *celexpr.Inputs) (out eval.Outcome) {
	var names []string
	for _, attached := range s.Attached() {
		x, ok := attached.Exception.Script.(*exception)
		if !ok || !slices.Contains(x.policies, program.ID{Kind: s.Policy().ID.Kind, Name: s.Policy().ID.Name}) || (!x.expires.IsZero() && time.Now().After(x.expires)) {
			continue
		}
		s.Env().Trace.Begin(trace.Exception, attached.ID.Name)
		f.Bind(x.inputsOf(s), nil)
		applies, err := allHold(f, x.conditions)
		s.Env().Trace.End(strconv.FormatBool(applies), "")
		switch {
		case err != nil && eval.IsOutage(err):
			return s.Errored("failed to match an exception", err)
		case !applies: // Conditions that do not fit the object exempt nothing.
		case x.images != nil || x.values != nil:
			inputs.Exceptions = withTexts(s, withTexts(s, inputs.Exceptions, "allowedImages", x.images), "allowedValues", x.values)
		default:
			if out.Status == verdict.None && x.reportsPass {
				out.Status = verdict.Pass
			} else if out.Status == verdict.None {
				out.Status = verdict.Skip
			}
			names, s.Detail().Exceptions = append(names, attached.ID.Namespace+"/"+attached.ID.Name), append(s.Detail().Exceptions, attached)
		}
	}
	if names != nil {
		out.Message = "rule is " + map[verdict.Status]string{verdict.Pass: "passed", verdict.Skip: "skipped"}[out.Status] + " due to policy exception: " + strings.Join(names, ", ")
	}
	return out
}

func withTexts(s eval.Session, object value.Value, key string, texts []string) value.Value {
	items := slices.Clone(object.Get(key).Items())
	for _, text := range texts {
		items = append(items, value.OfString(text))
	}
	return s.Env().Arena.With(object, key, value.OfItems(items))
}
