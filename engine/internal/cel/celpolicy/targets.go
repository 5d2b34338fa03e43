package celpolicy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// mutatingTargets is a MutatingPolicy whose request only sets off the mutation of other objects.
type mutatingTargets struct {
	*mutating
	targets          constraints
	expression       *celexpr.Expression
	targetConditions []*celexpr.Expression
}

func compileTargets(spec cursor.Node, p *program.Policy, m *mutating) *mutatingTargets {
	n := spec.Field("targetMatchConstraints")
	m.phase, m.controllers = program.MutateExisting, 0
	t := &mutatingTargets{mutating: m, targets: compileConstraints(n, "expression")}
	t.targets.spendOnTriggers(n, p)
	if n.Field("expression").String() != "" {
		t.expression = m.Compile(n.Field("expression"), celexpr.Anything)
	} else if slices.ContainsFunc(t.targets.rules, func(r resourceRule) bool {
		return slices.Contains(slices.Concat(r.groups, r.versions, r.resources), "*")
	}) {
		n.Field("resourceRules").Refuse("a wildcard in targetMatchConstraints")
	}
	t.targetConditions = compileConditions(&m.Scope, spec.Field("targetMatchConditions"))
	return t
}

func (t *mutatingTargets) install(p *program.Policy) { t.mutating.install(p, t) }

// Run records a result for each target.
func (t *mutatingTargets) Run(s eval.Session) eval.Outcome {
	inputs := new(celexpr.Inputs)
	f, out := t.begin(s, inputs)
	if out.Status != verdict.None {
		return out
	}
	objects, err := t.find(s, f)
	if err != nil {
		return s.Errored("failed to load targets", err)
	}
	for _, object := range objects {
		s.Env().Trace.Begin(trace.Target, object.At("metadata", "name").Str())
		patched := object
		inputs.Object, inputs.OldObject = object, value.NullValue
		subresource, err := t.subresourceOf(f, object)
		if err != nil {
			out = s.Errored("failed to load targets", err)
		} else {
			out = t.enter(s, f, inputs, t.targetConditions)
		}
		if out.Status == verdict.None {
			out = t.mutate(s, f, inputs, &patched)
		}
		s.Env().Trace.End(out.Status.String(), out.Message)
		s.Detail().Target, s.Detail().Patched, s.Detail().Subresource = object, patched, subresource
		s.Record(out)
	}
	return eval.Outcome{}
}

// subresourceOf gives the subresource through which a resource rule has a target written, if there is one.
func (t *mutatingTargets) subresourceOf(f *celexpr.Frame, object value.Value) (string, error) {
	triggers := t.targets.triggers()
	if !slices.ContainsFunc(triggers, func(trigger program.Trigger) bool { return trigger.Kind.Subresource != "" }) {
		return "", nil
	}
	kind := admission.KindOf(object.Get("apiVersion").Str(), object.Get("kind").Str())
	resource, err := f.ResourceOf(kind)
	if err != nil {
		return "", err
	}
	for _, trigger := range triggers {
		// The stem allows for a plural that had to be guessed.
		if (trigger.Kind.Group == kind.Group || trigger.Kind.Group == "*") && admission.SameStem(trigger.Resource, resource) {
			return trigger.Kind.Subresource, nil
		}
	}
	return "", nil
}

func (t *mutatingTargets) find(s eval.Session, f *celexpr.Frame) (objects []value.Value, err error) {
	if t.expression != nil {
		found, err := f.Value(t.expression)
		if items := found.Get("items"); items.Exists() {
			found = items
		}
		objects = found.Items()
		if found.Kind() == value.Object {
			objects = []value.Value{found}
		}
		for i := 0; i < len(objects) && err == nil; i++ {
			_, err = s.Confine(cmp.Or(objects[i].At("metadata", "namespace").Str(), "(none)"))
		}
		return objects, err
	}
	for _, rule := range t.targets.rules {
		for _, trigger := range rule.triggers() {
			listed, err := f.List(strings.TrimPrefix(trigger.Kind.Group+"/"+trigger.Kind.Version, "/"), trigger.Resource, "")
			for i := 0; i < len(listed) && err == nil; i++ {
				var selected bool
				selected, err = t.selects(s, &rule, trigger, listed[i])
				if selected {
					objects = append(objects, listed[i])
				}
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return objects, nil
}

func (t *mutatingTargets) selects(s eval.Session, rule *resourceRule, of program.Trigger, object value.Value) (bool, error) {
	metadata := object.Get("metadata")
	name, namespace := metadata.Get("name").Str(), metadata.Get("namespace").Str()
	excludes := func(r resourceRule) bool {
		return listed(r.groups, of.Kind.Group) && r.coversResource(of.Resource, "", false) && (r.names == nil || slices.Contains(r.names, name))
	}
	if (rule.names != nil && !slices.Contains(rule.names, name)) || slices.ContainsFunc(t.targets.excluded, excludes) ||
		!t.targets.objectSelector.Matches(metadata.Get("labels"), s.Meter()) {
		return false, nil
	}
	if t.targets.namespaceSelector == nil || (namespace == "" && of.Resource != "namespaces") {
		return true, nil
	}
	labels, err := metadata.Get("labels"), error(nil)
	if namespace != "" {
		labels, err = s.Ask(eval.Query{Type: eval.QueryNamespaceLabels, Namespace: namespace})
	}
	return err == nil && t.targets.namespaceSelector.Matches(labels, s.Meter()), err
}
