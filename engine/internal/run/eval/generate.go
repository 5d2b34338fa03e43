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

// batch is what a generate rule has made so far. A part that fails does not stop the others.
type batch struct {
	objects []value.Value
	// err is the first failure, and place is where in a foreach it was.
	err      error
	place    string
	failures int
}

// note counts a failure, if err is one.
func (b *batch) note(err error) {
	if err != nil {
		b.err = cmp.Or(b.err, err)
		b.failures++
	}
}

// generate computes the objects that a generate rule asks for. An error comes with those that could be made.
func (e *Evaluator) generate(generation *program.Generation) Outcome {
	var b batch
	if generation.ForEach == nil {
		b.note(e.build(&b, &generation.Blueprint))
	}
	depth := len(e.bindings)
	for i := range generation.ForEach {
		e.bindings = e.bindings[:depth]
		e.buildForEach(&b, &generation.ForEach[i], i)
	}
	objects := value.OfItems(b.objects)
	if !e.env.Meter.Traverse(objects) || e.env.Meter.Err() != nil {
		return e.errored("failed to generate", e.env.Meter.Err())
	}
	e.detail.Generated = objects
	if b.err == nil {
		return passed
	}
	if b.failures > 1 {
		b.place += fmt.Sprintf(" (the first of %d errors)", b.failures)
	}
	return e.errored("failed to generate"+b.place, b.err)
}

func (e *Evaluator) buildForEach(b *batch, loop *program.GenerationLoop, entry int) {
	depth := len(e.bindings)
	elements, err := e.elements(&loop.Loop)
	if b.note(err); b.err != nil && b.place == "" {
		b.place = fmt.Sprintf(": the list of foreach[%d]", entry)
	}
	for index := 0; index < len(elements) && e.env.Meter.Err() == nil; index++ {
		if elements[index].IsNil() {
			continue
		}
		before := b.failures
		e.beginElement(&loop.Loop, index)
		out, err := e.enter(&loop.Loop, depth, elements[index], index)
		if err == nil && out.Status == verdict.Pass {
			err = e.build(b, &loop.Blueprint)
		}
		if b.note(err); b.failures > before {
			out.Status = verdict.Error
			if before == 0 { // The element goes by its index, since its value may come from a Secret.
				b.place = fmt.Sprintf(": element %d of foreach[%d]", index, entry)
			}
		}
		e.endStep(out)
	}
}

// build adds the objects that one blueprint stands for.
func (e *Evaluator) build(b *batch, tree *template.Tree) error {
	blueprint, err := tree.Eval(&e.env)
	if err != nil {
		return err
	}
	target, err := e.selectionOf(blueprint)
	if err != nil {
		return err
	}
	switch data := blueprint.Get("data"); {
	case blueprint.Get("cloneList").Len() > 0:
		return e.cloneList(b, blueprint.Get("cloneList"), target.namespace)
	case target.name == "" || target.kind == "":
		return fmt.Errorf("the object to generate has no name or no kind")
	case blueprint.Get("clone").Len() > 0:
		return e.clone(b, blueprint.Get("clone"), target)
	case !data.IsNil() && data.Kind() != value.Object:
		return fmt.Errorf("data has type %s, not object", data.Kind())
	default:
		e.addObject(b, e.identified(data, target), value.NullValue)
		return nil
	}
}

func (e *Evaluator) addObject(b *batch, object, origin value.Value) {
	b.objects, e.detail.Origins = append(b.objects, object), append(e.detail.Origins, origin)
}

func (e *Evaluator) clone(b *batch, spec value.Value, target selection) error {
	source, err := e.selectionOf(spec)
	if err != nil || (source.namespace == target.namespace && source.name == target.name) {
		return err
	}
	source.apiVersion, source.kind, source.exact = target.apiVersion, target.kind, true
	found, err := e.find(source)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return fmt.Errorf("the source %s %s/%s is not found", source.kind, source.namespace, source.name)
	}
	e.addObject(b, e.copyOf(found[0], target), found[0])
	return nil
}

func (e *Evaluator) cloneList(b *batch, spec value.Value, namespace string) error {
	source, err := e.selectionOf(spec)
	if err != nil || source.namespace == namespace {
		return err
	}
	for _, written := range spec.Get("kinds").Items() {
		kind, ok := match.ParseKind(written.Str())
		if !ok {
			b.note(fmt.Errorf("%s in cloneList is not a kind", written))
			continue
		}
		source.apiVersion, source.kind = kind.APIVersion(), kind.Kind
		found, err := e.find(source)
		if b.note(err); e.env.Meter.Err() != nil {
			break
		}
		for _, object := range found {
			e.addObject(b, e.copyOf(object, selection{namespace: namespace, name: object.At("metadata", "name").Str()}), object)
		}
	}
	return nil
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
