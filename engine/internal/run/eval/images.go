package eval

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/jsonpointer"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/k8s/image"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// podExtractors find the images of a Pod or a Pod template.
var podExtractors = func() (extractors []program.Extractor) {
	for _, list := range []string{"initContainers", "containers", "ephemeralContainers"} {
		extractors = append(extractors, program.Extractor{Name: list, Path: []string{"spec", list, "*"}, ImageKey: "image", NameKey: "name"})
	}
	return extractors
}()

// cachedImages is the variable "images" of one version of the object.
type cachedImages struct {
	object, images value.Value
}

// imagesVariable is Absent for an object without images.
func (e *Evaluator) imagesVariable() (_ value.Value, err error) {
	if e.phase == program.Validate && e.subject.Operation == admission.Delete {
		return value.Value{}, nil // As in Kyverno, so that a rule on images does not keep a Pod that breaks it.
	}
	object := e.subject.Object
	if !value.Same(e.images.object, object) {
		var images value.Value
		if view := e.controller.View(); view != program.Direct || e.request.Kind.Is("", "Pod") {
			images, err = e.extractAll(images, podExtractors, object.At(view.Path()...), view.Pointer())
			if err != nil {
				return images, err
			}
		}
		e.images = cachedImages{object, images}
	}
	return e.extractAll(e.images.images, e.rule.Extractors, object, "")
}

func (e *Evaluator) extractAll(images value.Value, extractors []program.Extractor, from value.Value, pointer string) (value.Value, error) {
	for i := range extractors {
		x := &extractors[i]
		if x.Kind != "" && x.Kind != e.request.Kind.Kind {
			continue
		}
		found := e.arena.NewObject()
		for _, earlier := range images.Get(x.Name).Members() {
			found.Add(earlier.Key, earlier.Value)
		}
		add := func(holder value.Value, pointer string) error { return e.addImage(x, found, holder, pointer) }
		if err := e.eachHolder(x, from, x.Path, pointer, add); err != nil {
			found.Abandon()
			return images, fmt.Errorf("failed to extract images: %w", err)
		}
		if named := found.Done(); named.Len() > 0 {
			images = e.arena.With(images, x.Name, named)
		}
	}
	return images, nil
}

// eachHolder visits the objects that an extractor's path leads to, each with the pointer of its image. It goes on after an error, and gives the first.
func (e *Evaluator) eachHolder(x *program.Extractor, v value.Value, path []string, pointer string, visit func(holder value.Value, pointer string) error) (first error) {
	switch {
	case v.IsNil():
		return nil
	case !e.env.Meter.Spend(1 + v.Len()):
		return e.env.Meter.Err()
	case v.Kind() != value.Object && (v.Kind() != value.Array || len(path) == 0 || path[0] != "*"):
		return fmt.Errorf("%s has type %s", pointer, v.Kind())
	case len(path) == 0:
		return visit(v, e.below(pointer, x.ImageKey))
	case path[0] != "*":
		return e.eachHolder(x, v.Get(path[0]), path[1:], e.below(pointer, path[0]), visit)
	}
	for i := 0; i < v.Len() && e.env.Meter.Err() == nil; i++ {
		key, child := e.childOf(v, i)
		first = cmp.Or(first, e.eachHolder(x, child, path[1:], e.below(pointer, key), visit))
	}
	return cmp.Or(e.env.Meter.Err(), first)
}

func (e *Evaluator) childOf(container value.Value, i int) (key string, child value.Value) {
	if container.Kind() == value.Object {
		return container.Members()[i].Key, container.Members()[i].Value
	}
	key, _ = e.arena.Int(int64(i)).Text()
	return key, container.Items()[i]
}

// imageIn gives "" if the holder has no image.
func (e *Evaluator) imageIn(x *program.Extractor, holder value.Value) (string, error) {
	written := holder.Get(x.ImageKey)
	if !slices.ContainsFunc([]byte(written.Str()), func(c byte) bool { return c > ' ' }) {
		return "", nil
	}
	written, err := x.Filter.Search(&e.env, written)
	if err == nil && written.Str() == "" {
		err = errors.New("an extractor's jmesPath must give a string")
	}
	return written.Str(), err
}

func (e *Evaluator) below(pointer, key string) string {
	return e.arena.Keep(jsonpointer.AppendToken(append(e.arena.Scratch(), pointer...), key))
}

func (e *Evaluator) addImage(x *program.Extractor, found value.ObjectBuilder, holder value.Value, pointer string) error {
	name := value.OfString(pointer)
	if x.NameKey != "" {
		name = holder.Get(x.NameKey)
		if name.Kind() != value.String {
			return fmt.Errorf("the image at %s has no %s", pointer, x.NameKey)
		}
	}
	text, err := e.imageIn(x, holder)
	if text == "" || err != nil {
		return err
	}
	r, err := image.Parse(&e.arena, text, e.env.Images)
	if err != nil {
		return err
	}
	parts := e.arena.NewObject()
	for _, part := range [...][2]string{
		{"digest", r.Digest}, {"jsonPointer", pointer}, {"name", r.Name}, {"path", r.Path}, {"reference", r.Reference},
		{"referenceWithTag", r.ReferenceWithTag}, {"registry", r.Registry}, {"tag", r.Tag},
	} {
		if part[1] != "" {
			parts.Add(part[0], value.OfString(part[1]))
		}
	}
	found.Add(name.Str(), parts.Done())
	return nil
}
