package eval

import (
	"cmp"
	"fmt"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// generate computes the objects that a generate rule asks for.
func (e *Evaluator) generate(generation *program.Generation) Outcome {
	var objects []value.Value
	var err error
	if generation.ForEach == nil {
		objects, err = e.build(nil, &generation.Blueprint)
	}
	depth := len(e.bindings)
	for i := 0; i < len(generation.ForEach) && err == nil; i++ {
		e.bindings = e.bindings[:depth]
		objects, err = e.buildForEach(objects, &generation.ForEach[i])
	}
	if err == nil && !e.env.Meter.Traverse(value.OfItems(objects)) {
		err = e.env.Meter.Err()
	}
	if err != nil {
		return e.errored("failed to generate", err)
	}
	e.detail.Generated = value.OfItems(objects)
	return passed
}

func (e *Evaluator) buildForEach(objects []value.Value, loop *program.GenerationLoop) ([]value.Value, error) {
	depth := len(e.bindings)
	elements, err := e.elements(&loop.Loop)
	for index := 0; index < len(elements) && err == nil; index++ {
		if elements[index].IsNil() {
			continue
		}
		var out Outcome
		e.beginElement(&loop.Loop, index)
		out, err = e.enter(&loop.Loop, depth, elements[index], index)
		if err == nil && out.Status == verdict.Pass {
			objects, err = e.build(objects, &loop.Blueprint)
		}
		e.endStep(out)
	}
	return objects, err
}

// build appends the objects that one blueprint stands for.
func (e *Evaluator) build(objects []value.Value, tree *template.Tree) ([]value.Value, error) {
	blueprint, err := tree.Eval(&e.env)
	if err != nil {
		return nil, err
	}
	target, err := e.selectionOf(blueprint)
	if err != nil {
		return nil, err
	}
	switch data := blueprint.Get("data"); {
	case blueprint.Get("cloneList").Len() > 0:
		return e.cloneList(objects, blueprint.Get("cloneList"), target.namespace)
	case target.name == "" || target.kind == "":
		return nil, fmt.Errorf("the object to generate has no name or no kind")
	case blueprint.Get("clone").Len() > 0:
		return e.clone(objects, blueprint.Get("clone"), target)
	case !data.IsNil() && data.Kind() != value.Object:
		return nil, fmt.Errorf("data has type %s, not object", data.Kind())
	default:
		e.detail.Origins = append(e.detail.Origins, value.NullValue)
		return append(objects, e.identified(data, target)), nil
	}
}

func (e *Evaluator) clone(objects []value.Value, spec value.Value, target selection) ([]value.Value, error) {
	source, err := e.selectionOf(spec)
	if err != nil || (source.namespace == target.namespace && source.name == target.name) {
		return objects, err
	}
	source.apiVersion, source.kind, source.exact = target.apiVersion, target.kind, true
	found, err := e.find(source)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the source %s %s/%s is not found", source.kind, source.namespace, source.name)
	}
	e.detail.Origins = append(e.detail.Origins, found[0])
	return append(objects, e.copyOf(found[0], target)), nil
}

func (e *Evaluator) cloneList(objects []value.Value, spec value.Value, namespace string) ([]value.Value, error) {
	source, err := e.selectionOf(spec)
	if err != nil || source.namespace == namespace {
		return objects, err
	}
	for _, written := range spec.Get("kinds").Items() {
		kind, ok := match.ParseKind(written.Str())
		if !ok {
			return nil, fmt.Errorf("%s in cloneList is not a kind", written)
		}
		source.apiVersion, source.kind = kind.APIVersion(), kind.Kind
		found, err := e.find(source)
		if err != nil {
			return nil, err
		}
		e.detail.Origins = append(e.detail.Origins, found...)
		for _, object := range found {
			objects = append(objects, e.copyOf(object, selection{namespace: namespace, name: object.At("metadata", "name").Str()}))
		}
	}
	return objects, nil
}

// copyOf gives a source the target's identity, and drops what belongs to the original alone.
func (e *Evaluator) copyOf(source value.Value, target selection) value.Value {
	metadata := source.Get("metadata")
	if home := metadata.Get("namespace").Str(); home != "" && home != target.namespace { // An owner is in its object's namespace, or in none.
		metadata = e.arena.With(metadata, "ownerReferences", value.Value{})
	}
	for _, key := range [...]string{"uid", "selfLink", "creationTimestamp", "managedFields", "resourceVersion", "generation", "namespace"} {
		metadata = e.arena.With(metadata, key, value.Value{})
	}
	return e.identified(e.arena.With(source, "metadata", metadata), target)
}

func (e *Evaluator) identified(object value.Value, target selection) value.Value {
	for _, field := range [...]struct {
		path []string
		text string
	}{
		{[]string{"apiVersion"}, target.apiVersion},
		{[]string{"kind"}, cmp.Or(target.kind, object.Get("kind").Str())},
		{[]string{"metadata", "name"}, target.name},
		{[]string{"metadata", "namespace"}, target.namespace},
	} {
		if field.text != "" {
			object = e.arena.WithPath(object, field.path, value.OfString(field.text))
		}
	}
	return object
}
