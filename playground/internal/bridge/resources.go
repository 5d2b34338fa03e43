package bridge

import (
	"context"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
)

const reviewKind = "AdmissionReview"

// resource is a document of "resources": an object or an AdmissionReview.
type resource struct {
	*objects.Object
	// old is its partner in "oldResources", or else the object itself, so that an UPDATE changes nothing.
	old *objects.Object
}

func (r *resource) isReview() bool { return r.ID.Kind == reviewKind }

// readResources reads both panes. A CRD among the resources says whether its kind has a namespace.
func readResources(c *call, found *report) (current, olds []*objects.Object) {
	docs := found.documents(paneResources, c.Resources)
	var kinds objects.Kinds
	for _, doc := range docs {
		if doc.Kind() == objects.DefinitionKind {
			kinds.Define(new(objects.AsWritten(doc))) // One that is malformed is still judged.
		}
	}
	current = found.objects(&kinds, docs)
	return current, found.objects(&kinds, found.documents(paneOldResources, c.OldResources))
}

func (r *report) objects(kinds *objects.Kinds, docs []engine.Document) (all []*objects.Object) {
	for _, doc := range docs {
		if doc.Kind() == reviewKind {
			all = append(all, new(objects.AsWritten(doc)))
			continue
		}
		object, found := kinds.Read(doc)
		r.add(found...)
		if object != nil {
			all = append(all, object)
		}
	}
	return all
}

// pair gives each resource the old one of its kind and name, best in its own
// namespace, or else the one of its kind at its position.
func pair(current, olds []*objects.Object) []*resource {
	type key struct {
		kind, namespace, name string
		position              int
	}
	resources := make([]*resource, len(current))
	for i, object := range current {
		resources[i] = &resource{object, object}
	}
	taken := make([]bool, len(olds))
	for _, keyOf := range []func(int, objects.ID) key{
		func(_ int, id objects.ID) key { return key{kind: id.Kind, namespace: id.Namespace, name: id.Name} },
		func(_ int, id objects.ID) key { return key{kind: id.Kind, name: id.Name} },
		func(i int, id objects.ID) key { return key{kind: id.Kind, position: i} },
	} {
		free := map[key]int{}
		for i, old := range slices.Backward(olds) {
			if !taken[i] {
				free[keyOf(i, old.ID)] = i
			}
		}
		for i, r := range resources {
			if j, isFree := free[keyOf(i, r.ID)]; isFree && !taken[j] && r.old == r.Object {
				r.old, taken[j] = olds[j], true
			}
		}
	}
	return resources
}

// attributes describe the request for an object, and tell the host if that request creates it.
func (s *scene) attributes(r *resource) engine.Attributes {
	if s.operation == engine.Create {
		s.host.Creating = r.Object
	}
	return s.host.Attributes(s.operation, r.JSON, r.old.JSON)
}

func (s *scene) request(ctx context.Context, r *resource) (*engine.Request, error) {
	s.host.Creating = nil
	if r.isReview() {
		request := new(engine.Request)
		return request, request.ParseReview(r.JSON)
	}
	attributes := s.attributes(r)
	var err error
	attributes.Resource, err = objects.ResourceName(ctx, s.host, r.ID.APIVersion, r.ID.Kind)
	if err != nil {
		return nil, err
	}
	return engine.NewRequest(attributes)
}

// subject returns the object that is judged, and its pointer in the document.
func (r *resource) subject() (object any, pointer string) {
	tree := decode(r.JSON)
	if !r.isReview() {
		return tree, ""
	}
	if object = member(tree, "request", "object"); object != nil {
		return object, "/request/object"
	}
	return member(tree, "request", "oldObject"), "/request/oldObject"
}
