package bridge

import (
	"slices"

	"github.com/stile-policy/stile/engine"
)

// resource is a document of "resources" or "oldResources": an object or an AdmissionReview.
type resource struct {
	doc       engine.Document
	tree      any
	json      []byte
	namespace string
	// plural is set if a CRD among the resources defines its kind.
	plural string
	// old is its partner in "oldResources", if it has one.
	old *resource
}

func (r *resource) isReview() bool { return r.doc.Kind() == "AdmissionReview" }

func (r *resource) is(apiVersion, kind string) bool {
	return r.doc.APIVersion() == apiVersion && r.doc.Kind() == kind
}

func readResources(c *call, found *report) []*resource {
	resources, olds := found.resources(paneResources, c.Resources), found.resources(paneOldResources, c.OldResources)
	definitions := slices.DeleteFunc(slices.Clone(resources), func(r *resource) bool { return r.doc.Kind() != "CustomResourceDefinition" })
	for _, r := range slices.Concat(resources, olds) {
		definition := definitionOf(definitions, r.doc.APIVersion(), r.doc.Kind(), "")
		r.plural = textAt(definition, "names", "plural")
		// As for `stile apply`, a kind that neither Kubernetes nor a CRD defines is namespaced.
		isClusterScoped := engine.IsClusterScoped(groupOf(r.doc.APIVersion()), r.doc.Kind()) || textAt(definition, "scope") == "Cluster"
		if r.namespace == "" && !r.isReview() && !isClusterScoped {
			r.setDefaultNamespace()
		}
	}
	pair(resources, olds)
	return resources
}

func (r *report) resources(in pane, text string) (resources []*resource) {
	for _, doc := range r.documents(in, text) {
		object := doc.JSON()
		tree := decode(object)
		if doc.Kind() != "AdmissionReview" && fillEmptyMaps(tree) {
			object = mustMarshal(tree)
		}
		metadata := member(tree, "metadata")
		if _, isObject := metadata.(map[string]any); metadata != nil && !isObject {
			r.add(doc.Errorf("/metadata", "metadata must be an object"))
		} else if doc.APIVersion() == "" || doc.Kind() == "" {
			r.add(doc.Errorf("", "a resource needs an apiVersion and a kind"))
		} else if namespace := member(metadata, "namespace"); namespace != nil && namespace != any(doc.Namespace()) {
			r.add(doc.Errorf("/metadata/namespace", "metadata.namespace must be a string"))
		} else {
			resources = append(resources, &resource{doc: doc, tree: tree, json: object, namespace: doc.Namespace()})
		}
	}
	return resources
}

// fillEmptyMaps reads `labels:` with nothing after it as an empty map, as `stile apply` does.
func fillEmptyMaps(v any) (changed bool) {
	list, _ := v.([]any)
	for _, item := range list {
		changed = fillEmptyMaps(item) || changed
	}
	object, _ := v.(map[string]any)
	for key, value := range object {
		if value == nil && slices.Contains([]string{"annotations", "data", "labels", "matchLabels", "nodeSelector", "stringData"}, key) {
			object[key], changed = map[string]any{}, true
		}
		changed = fillEmptyMaps(value) || changed
	}
	return changed
}

func (r *resource) setDefaultNamespace() {
	r.namespace = "default"
	object, _ := r.tree.(map[string]any)
	metadata, _ := object["metadata"].(map[string]any)
	if metadata == nil {
		metadata = map[string]any{}
		object["metadata"] = metadata
	}
	metadata["namespace"] = r.namespace
	r.json = mustMarshal(object)
}

// pair gives each resource the old one of its kind and name, best in its own
// namespace, or else the one of its kind at its position.
func pair(resources, olds []*resource) {
	type key struct {
		kind, namespace, name string
		position              int
	}
	taken := map[*resource]bool{}
	for _, keyOf := range []func(int, *resource) key{
		func(_ int, r *resource) key {
			return key{kind: r.doc.Kind(), namespace: r.namespace, name: r.doc.Name()}
		},
		func(_ int, r *resource) key { return key{kind: r.doc.Kind(), name: r.doc.Name()} },
		func(i int, r *resource) key { return key{kind: r.doc.Kind(), position: i} },
	} {
		free := map[key]*resource{}
		for i, old := range slices.Backward(olds) {
			if !taken[old] {
				free[keyOf(i, old)] = old
			}
		}
		for i, r := range resources {
			if old := free[keyOf(i, r)]; old != nil && r.old == nil && !taken[old] {
				r.old, taken[old] = old, true
			}
		}
	}
}

// attributes describe the request for an object. An UPDATE without an old object changes nothing.
func (r *resource) attributes(c *call) engine.Attributes {
	a := engine.Attributes{Operation: c.Operation, Object: r.json, Resource: r.plural, User: engine.UserInfo{Username: c.User.Username, Groups: c.User.Groups}}
	// To the engine no name means that nobody asks, and then roles do not count.
	if a.User.Username == "" && len(a.User.Groups) == 0 && len(c.User.Roles)+len(c.User.ClusterRoles) > 0 {
		a.User.Username = "system:anonymous"
	}
	switch {
	case c.Operation == engine.Delete:
		a.Object, a.OldObject = nil, r.json
	case c.Operation == engine.Update && r.old != nil:
		a.OldObject = r.old.json
	case c.Operation == engine.Update:
		a.OldObject = r.json
	}
	return a
}

func (r *resource) request(c *call) (*engine.Request, error) {
	if !r.isReview() {
		return engine.NewRequest(r.attributes(c))
	}
	request := new(engine.Request)
	return request, request.ParseReview(r.json)
}

// subject returns the object that is judged, and its pointer in the document.
func (r *resource) subject() (object any, pointer string) {
	if !r.isReview() {
		return r.tree, ""
	}
	if object = member(r.tree, "request", "object"); object != nil {
		return object, "/request/object"
	}
	return member(r.tree, "request", "oldObject"), "/request/oldObject"
}
