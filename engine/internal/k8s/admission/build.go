package admission

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// Attributes describe a request that no API server sent.
type Attributes struct {
	IsPayload                    bool
	Operation                    string
	Object, OldObject            []byte
	Resource, Subresource        string
	ParentAPIVersion, ParentKind string
	Username, UID                string
	Groups                       []string
	Extra                        map[string][]string
}

// Build makes the request that an API server would send.
func (r *Request) Build(attributes Attributes) error {
	r.Reset()
	object, err := r.parseObject("the object", attributes.Object)
	if err != nil {
		return err
	}
	oldObject, err := r.parseObject("the old object", attributes.OldObject)
	if err != nil {
		return err
	}
	operation := cmp.Or(attributes.Operation, Create.String())
	subject := object
	if operation == Delete.String() {
		subject, object = oldObject, value.NullValue
	}
	kind := KindOf(subject.Get("apiVersion").Str(), subject.Get("kind").Str())
	if r.IsPayload = attributes.IsPayload; r.IsPayload {
		kind = GroupVersionKind{Kind: "JSON"}
	}
	if kind.Kind == "" {
		return errors.New("the request has no object with a kind")
	}
	parent := kind
	if attributes.ParentKind != "" {
		parent = KindOf(attributes.ParentAPIVersion, attributes.ParentKind)
	}
	name, namespace := subject.At("metadata", "name").Str(), subject.At("metadata", "namespace").Str()
	if kind.Is("", "Namespace") {
		namespace = name
	}

	request := r.arena.NewObject()
	request.Add("uid", value.OfString("00000000-0000-0000-0000-000000000000"))
	for _, key := range [...]string{"kind", "requestKind"} {
		request.Add(key, triple(kind, "kind", kind.Kind))
	}
	for _, key := range [...]string{"resource", "requestResource"} {
		request.Add(key, triple(parent, "resource", cmp.Or(attributes.Resource, Plural(parent.Kind))))
	}
	addText(request, "subResource", attributes.Subresource)
	addText(request, "requestSubResource", attributes.Subresource)
	addText(request, "name", name)
	request.Add("namespace", value.OfString(namespace))
	addText(request, "operation", operation)
	request.Add("userInfo", r.userInfo(attributes))
	request.Add("object", object)
	request.Add("oldObject", oldObject)
	request.Add("dryRun", value.False)
	request.Add("options", value.NullValue)
	if err := r.read(request.Done()); err != nil {
		return err
	}
	r.Parent, r.ParentIsPlural = parent, false
	r.ResourceIsGuessed = attributes.Resource == "" && parent.MayBeCustom()
	return nil
}

func (r *Request) parseObject(what string, text []byte) (value.Value, error) {
	if len(text) == 0 {
		return value.NullValue, nil
	}
	object, err := r.arena.Parse(bytes.Clone(text))
	if err != nil {
		return object, fmt.Errorf("%s is not valid JSON: %w", what, err)
	}
	return object, nil
}

func (r *Request) userInfo(attributes Attributes) value.Value {
	user := r.arena.NewObject()
	addText(user, "username", attributes.Username)
	addText(user, "uid", attributes.UID)
	if len(attributes.Groups) > 0 {
		user.Add("groups", listOf(attributes.Groups))
	}
	if len(attributes.Extra) > 0 {
		extra := r.arena.NewObject()
		for _, key := range slices.Sorted(maps.Keys(attributes.Extra)) {
			extra.Add(key, listOf(attributes.Extra[key]))
		}
		user.Add("extra", extra.Done())
	}
	return user.Done()
}

func addText(object value.ObjectBuilder, key, text string) {
	if text != "" {
		object.Add(key, value.OfString(text))
	}
}

func triple(kind GroupVersionKind, key, name string) value.Value {
	return value.OfMembers([]value.Member{
		{Key: "group", Value: value.OfString(kind.Group)},
		{Key: "version", Value: value.OfString(kind.Version)},
		{Key: key, Value: value.OfString(name)},
	})
}

func listOf(texts []string) value.Value {
	items := make([]value.Value, len(texts))
	for i, text := range texts {
		items[i] = value.OfString(text)
	}
	return value.OfItems(items)
}
