package lint

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// scene is a request that a rule should match, all but the body of its object.
type scene struct {
	kind        Kind
	subresource string
	operation   engine.Operation
	// seesEphemeral is set if the rule also gets the requests that add ephemeral containers.
	seesEphemeral bool
	is            shapes
	// identity is the object's type and metadata, and old the object before an update.
	identity, old   value.Value
	namespaceLabels value.Value
}

// filter is one way to be matched, in the fields of a rule's resources.
type filter struct {
	kinds     []wanted
	resources value.Value
}

// filtersOf reads a rule, or the spec of a policy in CEL.
func filtersOf(rule value.Value) (filters []filter) {
	block := rule.Get("match")
	all := block.Get("resources")
	for _, item := range block.Get("all").Items() {
		all = merged(all, item.Get("resources"))
	}
	each := []value.Value{all}
	for _, item := range block.Get("any").Items() {
		each = append(each, item.Get("resources"))
	}
	for _, resources := range each {
		f := filter{resources: resources}
		for _, item := range resources.Get("kinds").Items() {
			if k, ok := match.ParseKind(item.Str()); ok {
				f.kinds = append(f.kinds, wanted{Kind: k})
			}
		}
		filters = append(filters, f)
	}
	constraints := rule.Get("matchConstraints")
	for _, item := range constraints.Get("resourceRules").Items() {
		f := filter{resources: value.OfMembers([]value.Member{
			{Key: "operations", Value: item.Get("operations")}, {Key: "names", Value: item.Get("resourceNames")},
			{Key: "selector", Value: constraints.Get("objectSelector")}, {Key: "namespaceSelector", Value: constraints.Get("namespaceSelector")},
		})}
		for _, resource := range item.Get("resources").Items() {
			name, subresource, _ := strings.Cut(resource.Str(), "/")
			k := match.Kind{Group: only(item.Get("apiGroups").Items()), Version: only(item.Get("apiVersions").Items()), Kind: name, Subresource: subresource}
			f.kinds = append(f.kinds, wanted{Kind: k, isPlural: true})
		}
		filters = append(filters, f)
	}
	return filters
}

// scenes returns requests for a rule. Of several names or namespaces, it takes the one that is written preferred.
func (l *linter) scenes(rule value.Value, preferred string) (scenes []scene) {
	const most = 32
	text := rule.String()
	for _, f := range filtersOf(rule) {
		operations := operationsToTry(f.resources.Get("operations"), text)
		for _, w := range f.kinds {
			if len(scenes) >= most {
				return scenes
			}
			s := scene{kind: l.kindFor(w), subresource: w.Subresource, namespaceLabels: labelsFor(f.resources.Get("namespaceSelector"))}
			s.seesEphemeral = w.IsPod() && allows(f.resources.Get("operations"), "UPDATE")
			s.is = l.catalog.shapes[s.kind]
			s.identity = l.identity(s.kind, f.resources, preferred)
			if wildcard.Has(s.subresource) {
				s.subresource = "status"
			}
			for _, s.operation = range operations {
				scenes = append(scenes, s.withOwnKind())
			}
		}
	}
	return scenes
}

// operationsToTry gives the first that a rule matches, and those that its text mentions.
func operationsToTry(written value.Value, text string) (operations []engine.Operation) {
	for _, name := range admission.OperationNames {
		if allows(written, name) && (operations == nil || strings.Contains(text, name)) {
			operations = append(operations, engine.Operation(name))
		}
	}
	return operations
}

func allows(operations value.Value, name string) bool {
	return operations.Len() == 0 || slices.ContainsFunc(operations.Items(), func(v value.Value) bool { return v.Str() == name || v.Str() == "*" })
}

// subresourceKinds are the kinds in which requests for some subresources come.
var subresourceKinds = map[string]string{
	"exec": "v1 PodExecOptions", "attach": "v1 PodAttachOptions", "portforward": "v1 PodPortForwardOptions",
	"binding": "v1 Binding", "eviction": "policy/v1 Eviction", "scale": "autoscaling/v1 Scale",
}

// withOwnKind gives a request for a subresource the kind and the operation that it has in a cluster.
func (s scene) withOwnKind() scene {
	apiVersion, kind, hasOwn := strings.Cut(subresourceKinds[s.subresource], " ")
	if hasOwn {
		s.identity = put(put(s.identity, []string{"apiVersion"}, value.OfString(apiVersion)), []string{"kind"}, value.OfString(kind))
		s.is = nil
	}
	switch {
	case strings.HasSuffix(kind, "Options"):
		s.operation = engine.Connect
	case slices.Contains([]string{"status", "scale", "resize", "ephemeralcontainers"}, s.subresource):
		s.operation = engine.Update
	}
	return s
}

// kindFor returns a kind that w names. It makes up what it does not know of a custom one.
func (l *linter) kindFor(w wanted) Kind {
	name := w.Kind.Kind
	for _, k := range l.catalog.kinds {
		if wildcard.Match(name, w.nameOf(k)) && w.inGroup(k) && wildcard.Match(w.Version, k.Version) {
			return k
		}
	}
	k := Kind{Group: instance(w.Group), Version: w.Version, Kind: instance(name), Resource: admission.Plural(instance(name))}
	if w.isPlural {
		k.Kind, k.Resource = "Example", instance(name)
	}
	if wildcard.Has(k.Version) {
		k.Version = "v1"
	}
	return k
}

func (l *linter) identity(kind Kind, resources value.Value, preferred string) value.Value {
	pick := func(list value.Value) string {
		if slices.ContainsFunc(list.Items(), func(v value.Value) bool { return v.Str() == preferred }) {
			return instance(preferred)
		}
		return instance(first(list).Str())
	}
	name := cmp.Or(pick(resources.Get("names")), instance(resources.Get("name").Str()))
	namespace := cmp.Or(l.id.Namespace, pick(resources.Get("namespaces")), "example")
	if kind.Group == "" && kind.Kind == "Namespace" {
		name = cmp.Or(name, namespace)
	}
	metadata := []value.Member{{Key: "name", Value: value.OfString(cmp.Or(name, "example"))}}
	if !engine.IsClusterScoped(kind.Group, kind.Kind) {
		metadata = append(metadata, value.Member{Key: "namespace", Value: value.OfString(namespace)})
	}
	if labels := labelsFor(resources.Get("selector")); labels.Len() > 0 {
		metadata = append(metadata, value.Member{Key: "labels", Value: labels})
	}
	metadata = append(metadata, value.Member{Key: "annotations", Value: sample(resources.Get("annotations"), builtin("{}s"), toPass)})
	return value.OfMembers([]value.Member{
		{Key: "apiVersion", Value: value.OfString(path.Join(kind.Group, kind.Version))},
		{Key: "kind", Value: value.OfString(kind.Kind)},
		{Key: "metadata", Value: objectOf(metadata)},
	})
}

// labelsFor returns labels that a selector selects.
func labelsFor(selector value.Value) value.Value {
	labels := merged(value.EmptyObject, sample(selector.Get("matchLabels"), builtin("{}s"), toPass))
	for _, e := range selector.Get("matchExpressions").Items() {
		if operator := e.Get("operator").Str(); operator == "In" || operator == "Exists" {
			labels = put(labels, []string{e.Get("key").Str()}, value.OfString(cmp.Or(first(e.Get("values")).Str(), "example")))
		}
	}
	return labels
}
