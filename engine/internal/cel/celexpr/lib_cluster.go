package celexpr

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/k8s/schema"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

// In a namespaced policy, Kyverno's functions leave out the namespace. Both forms are accepted, and confined alike.
func clusterFunctions() map[string]function {
	return map[string]function{
		"resource.Get":      {signatures: "ssss *ss ms", result: cel.DynType, needs: program.NeedsAPI, call: onJSON(getResource)},
		"resource.List":     {signatures: "sssm *s* ** m", result: cel.DynType, needs: program.NeedsAPI, call: onJSON(listResources)},
		"resource.Post":     {signatures: "sssm ssm", result: cel.DynType, needs: program.NeedsAPI, call: onJSON(postResource)},
		"resource.ToGVR":    {signatures: "ss", result: cel.DynType, call: onJSON(toGVR)},
		"globalContext.Get": {signatures: "ss s", result: cel.DynType, needs: program.NeedsGlobalContext, call: getGlobal},
		"generator.Apply":   {signatures: "sl l", result: cel.BoolType, generates: true, call: onJSON(generate)},
	}
}

func objectOf(keysAndTexts ...string) value.Value {
	members := make([]value.Member, len(keysAndTexts)/2)
	for i := range members {
		members[i] = value.Member{Key: keysAndTexts[2*i], Value: value.OfString(keysAndTexts[2*i+1])}
	}
	return value.OfMembers(members)
}

func toGVR(f *Frame, args []value.Value) (value.Value, error) {
	kind := admission.KindOf(args[0].Str(), args[1].Str())
	resource, err := f.ResourceOf(kind)
	return objectOf("Group", kind.Group, "Version", kind.Version, "Resource", resource), err
}

// ResourceOf returns a kind's plural. It guesses only if the host cannot tell.
func (f *Frame) ResourceOf(kind admission.GroupVersionKind) (string, error) {
	if schema.Of(kind) != schema.Unknown {
		return admission.Plural(kind.Kind), nil
	}
	names, err := f.session.AskAbout(eval.QueryKind, kind)
	return cmp.Or(names.Get("resource").Str(), admission.Plural(kind.Kind)), err
}

// address is a resource's place in the API. The resource may have a subresource, as in deployments/scale.
type address struct {
	apiVersion, resource, namespace string
}

// addressIn takes the resource, as two strings or from ToGVR, and any
// namespace, from arguments that end with at least tail others.
func (f *Frame) addressIn(args []value.Value, tail int) (a address, rest []value.Value, err error) {
	switch first := args[0]; {
	case first.Kind() == value.Object:
		a, rest = address{strings.TrimPrefix(first.Get("Group").Str()+"/"+first.Get("Version").Str(), "/"), first.Get("Resource").Str(), ""}, args[1:]
	case len(args) > 1:
		a, rest = address{first.Str(), args[1].Str(), ""}, args[2:]
	}
	if len(rest) > tail && rest[0].Kind() == value.String {
		a.namespace, rest = rest[0].Str(), rest[1:]
	}
	if a.resource == "" || len(rest) < tail {
		return a, nil, errors.New("an argument is missing")
	}
	a.namespace, err = f.session.Confine(a.namespace)
	return a, rest, err
}

func (a address) hasSubresource() bool { return strings.Contains(a.resource, "/") }

// path refuses a part that could lead out of the namespace.
func (a address) path(name ...string) (string, error) {
	group, version, hasGroup := strings.Cut(a.apiVersion, "/")
	steps := []string{"api", group}
	if hasGroup {
		steps = []string{"apis", group, version}
	}
	if a.namespace != "" {
		steps = append(steps, "namespaces", a.namespace)
	}
	parts := strings.Split(a.resource, "/")
	steps = slices.Concat(steps, parts[:1], name, parts[1:])
	for _, step := range steps {
		if step == "" || step == "." || step == ".." || strings.ContainsAny(step, `/\%?#`) {
			return "", fmt.Errorf("%q cannot be a part of an object's path", step)
		}
	}
	return "/" + strings.Join(steps, "/"), nil
}

func getResource(f *Frame, args []value.Value) (value.Value, error) {
	a, rest, err := f.addressIn(args, 1)
	if err != nil {
		return value.Value{}, err
	}
	path, err := a.path(rest[0].Str())
	if err != nil {
		return value.Value{}, err
	}
	object, err := f.session.Ask(eval.Query{Type: eval.QueryAPICall, Method: "GET", URL: path})
	if errors.Is(err, eval.ErrNotFound) {
		return value.NullValue, nil
	}
	return object, err
}

func listResources(f *Frame, args []value.Value) (value.Value, error) {
	a, rest, err := f.addressIn(args, 0)
	if err != nil {
		return value.Value{}, err
	}
	var selector []string
	for i := 0; len(rest) > 0 && i < rest[0].Len(); i++ {
		label := rest[0].Members()[i]
		selector = append(selector, label.Key+"="+label.Value.Str())
		if label.Value.Kind() != value.String || strings.ContainsAny(label.Key+label.Value.Str(), ",=!()") {
			return value.Value{}, fmt.Errorf("%q is not a label", selector[i])
		}
	}
	return f.list(a, strings.Join(selector, ","))
}

// List returns the objects of a resource. An empty namespace is every one that the policy may read.
func (f *Frame) List(apiVersion, resource, namespace string) ([]value.Value, error) {
	namespace, err := f.session.Confine(namespace)
	if err != nil {
		return nil, err
	}
	found, err := f.list(address{apiVersion, resource, namespace}, "")
	return found.Get("items").Items(), err
}

// list gives each item the type that the API server leaves out of a built-in list.
func (f *Frame) list(a address, selector string) (value.Value, error) {
	if a.hasSubresource() {
		return value.Value{}, fmt.Errorf("%s is a subresource, and cannot be listed", a.resource)
	}
	path, err := a.path()
	if err != nil {
		return value.Value{}, err
	}
	if selector != "" {
		path += "?labelSelector=" + url.QueryEscape(selector)
	}
	found, err := f.session.Ask(eval.Query{Type: eval.QueryAPICall, Method: "GET", URL: path})
	arena, kind := f.session.Env().Arena, value.OfString(strings.TrimSuffix(found.Get("kind").Str(), "List"))
	items := arena.Items(found.Get("items").Len())
	for i, item := range found.Get("items").Items() {
		if items[i] = item; !item.Get("kind").Exists() {
			items[i] = arena.With(arena.With(item, "apiVersion", value.OfString(a.apiVersion)), "kind", kind)
		}
	}
	return arena.With(found, "items", value.OfItems(items)), err
}

func postResource(f *Frame, args []value.Value) (value.Value, error) {
	a, rest, err := f.addressIn(args, 1)
	if err != nil {
		return value.Value{}, err
	}
	var name []string
	if a.hasSubresource() {
		name = []string{rest[0].At("metadata", "name").Str()}
		if name[0] == "" {
			return value.Value{}, fmt.Errorf("a post to %s needs the object's metadata.name", a.resource)
		}
	}
	path, err := a.path(name...)
	if err != nil {
		return value.Value{}, err
	}
	return f.session.Ask(eval.Query{Type: eval.QueryAPICall, Method: "POST", URL: path, Body: rest[0]})
}

var errNotForTenants = errors.New("a namespaced policy cannot use it, since it reaches beyond the namespace")

func getGlobal(f *Frame, args []ref.Val) (ref.Val, error) {
	if f.session.Policy().ID.Namespace != "" {
		return nil, errNotForTenants
	}
	name := textOf(args[0])
	if len(args) > 1 && textOf(args[1]) != "" {
		name += "." + textOf(args[1])
	}
	read := reader{frame: f}
	data, err := f.session.Ask(eval.Query{Type: eval.QueryGlobalContext, Name: name, Optional: true, HasDoubles: &read.doubles})
	return read.wrap(data), err
}

func generate(f *Frame, args []value.Value) (value.Value, error) {
	for _, object := range args[len(args)-1].Items() {
		if err := f.Generate(args[0].Str(), object); err != nil {
			return value.Value{}, err
		}
	}
	return value.True, nil
}

// Generate adds an object, or the items of a list, to [Frame.Generated].
func (f *Frame) Generate(namespace string, object value.Value) error {
	namespace, err := f.session.Confine(namespace)
	objects := []value.Value{object}
	if items := object.Get("items"); items.Kind() == value.Array {
		objects = items.Items()
	}
	for i := 0; i < len(objects) && err == nil; i++ {
		if objects[i].Get("apiVersion").Str() == "" || objects[i].Get("kind").Str() == "" || objects[i].At("metadata", "name").Str() == "" {
			return errors.New("an object to generate needs an apiVersion, a kind and a name")
		}
		f.Generated = append(f.Generated, f.session.CopyOf(objects[i], namespace))
		f.session.Detail().Origins = append(f.session.Detail().Origins, objects[i])
	}
	return err
}
