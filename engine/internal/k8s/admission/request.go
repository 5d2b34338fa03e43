// Package admission reads an admission request.
package admission

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// Request is a parsed admission request. Its strings point into the review.
type Request struct {
	// Value is the request as policies see it, in the variable "request".
	Value             value.Value
	Object, OldObject value.Value
	UserInfo          value.Value

	UID         string
	Operation   Operation
	Namespace   string
	Name        string
	Subresource string
	// Kind is the kind of the object in the request.
	Kind GroupVersionKind
	// Resource is request.resource.
	Resource GroupVersionResource
	// Parent is what a subresource belongs to, and else equals Kind. A review
	// names the parent only by its resource; then Parent.Kind is that plural,
	// and ParentIsPlural is true.
	Parent         GroupVersionKind
	ParentIsPlural bool
	// ParentError is why the kind of that plural could not be looked up.
	ParentError error
	// ResourceIsGuessed is set if request.resource was derived from the name of a custom kind.
	ResourceIsGuessed bool
	// IsForPods is set if the request is for a Pod in a namespace, and not for a subresource.
	IsForPods bool
	// FromAPIServer is false for a request that was built from a resource.
	FromAPIServer bool
	// IsPayload is set if the object is any JSON, and not Kubernetes'.
	IsPayload bool

	arena value.Arena
}

// GroupVersionKind names a kind.
type GroupVersionKind struct {
	Group, Version, Kind string
}

// GroupVersionResource names a resource.
type GroupVersionResource struct {
	Group, Version, Resource string
}

// Pods is the resource that most requests are for.
var Pods = GroupVersionResource{Version: "v1", Resource: "pods"}

// ResourceOf reads request.resource or request.requestResource.
func ResourceOf(v value.Value) GroupVersionResource {
	return GroupVersionResource{v.Get("group").Str(), v.Get("version").Str(), v.Get("resource").Str()}
}

// KindOf splits an apiVersion.
func KindOf(apiVersion, kind string) GroupVersionKind {
	group, version, found := strings.Cut(apiVersion, "/")
	if !found {
		group, version = "", apiVersion
	}
	return GroupVersionKind{group, version, kind}
}

// Is reports whether k is that kind of that group, in any version.
func (k GroupVersionKind) Is(group, kind string) bool { return k.Kind == kind && k.Group == group }

// APIVersion joins the group and the version.
func (k GroupVersionKind) APIVersion() string { return strings.TrimPrefix(k.Group+"/"+k.Version, "/") }

// MayBeCustom reports whether a CRD could define the kind, and so give it any
// plural. A CRD's group must have a dot.
func (k GroupVersionKind) MayBeCustom() bool { return strings.Contains(k.Group, ".") }

// Operation is one operation, or a set of them.
type Operation uint8

// The operations.
const (
	Create Operation = 1 << iota
	Update
	Delete
	Connect
	AnyOperation = Create | Update | Delete | Connect
)

// OperationNames are the operations as written, in the order of their bits.
var OperationNames = []string{"CREATE", "UPDATE", "DELETE", "CONNECT"}

// ParseOperation returns 0 for an unknown name.
func ParseOperation(name string) Operation {
	for i, known := range OperationNames {
		if name == known {
			return 1 << i
		}
	}
	return 0
}

func (o Operation) String() string {
	for i, name := range OperationNames {
		if o == 1<<i {
			return name
		}
	}
	return ""
}

// Reset forgets the request.
func (r *Request) Reset() {
	r.arena.Reset()
	*r = Request{arena: r.arena}
}

// ParseReview reads an AdmissionReview. After an error the request is empty.
func (r *Request) ParseReview(body []byte) error {
	r.Reset()
	review, err := r.arena.ParseReview(body)
	switch {
	case err != nil:
		return fmt.Errorf("the body is not valid JSON: %w", err)
	case review.Get("kind").Str() != "AdmissionReview":
		return errors.New("the body is not an AdmissionReview")
	case review.Get("apiVersion").Str() != "admission.k8s.io/v1":
		return errors.New("the review's apiVersion is not admission.k8s.io/v1")
	}
	if err := r.read(review.Get("request")); err != nil {
		r.Reset()
		return err
	}
	r.FromAPIServer = true
	return nil
}

func (r *Request) read(request value.Value) error {
	if request.Kind() != value.Object {
		return errors.New("the review has no request")
	}
	for _, member := range request.Members() {
		v, want := member.Value, value.String
		switch member.Key {
		case "uid":
			r.UID = v.Str()
		case "operation":
			r.Operation = ParseOperation(v.Str())
		case "namespace":
			r.Namespace = v.Str()
		case "name":
			r.Name = v.Str()
		case "subResource":
			r.Subresource = v.Str()
		case "kind":
			r.Kind, want = GroupVersionKind{v.Get("group").Str(), v.Get("version").Str(), v.Get("kind").Str()}, value.Object
		case "resource":
			r.Resource, want = ResourceOf(v), value.Object
		case "userInfo":
			r.UserInfo, want = v, value.Object
		case "object":
			r.Object, want = v, value.Object
		case "oldObject":
			r.OldObject, want = v, value.Object
		default:
			continue
		}
		if !v.IsNil() && v.Kind() != want {
			return fmt.Errorf("request.%s has type %s, not %s", member.Key, v.Kind(), want)
		}
	}
	// Policies count on these keys being there, if only as null.
	r.Value = request
	if !r.Object.Exists() || !r.OldObject.Exists() {
		r.Object, r.OldObject = r.Object.OrNull(), r.OldObject.OrNull()
		r.Value = r.arena.With(r.arena.With(request, "object", r.Object), "oldObject", r.OldObject)
	}
	r.IsForPods = r.Resource == Pods && r.Subresource == "" && r.ObjectNamespace() != ""
	r.Parent = r.Kind
	if plural := r.Resource.Resource; r.Subresource != "" && plural != "" && !SameStem(plural, r.Kind.Kind) &&
		r.Subresource != "status" {
		r.Parent, r.ParentIsPlural = GroupVersionKind{r.Resource.Group, r.Resource.Version, plural}, true
	}
	return r.check()
}

func (r *Request) check() error {
	switch {
	case r.UID == "":
		return errors.New("request.uid is missing")
	case r.Kind.Kind == "":
		return errors.New("request.kind.kind is missing")
	case r.Operation == 0:
		return errors.New("request.operation is not CREATE, UPDATE, DELETE or CONNECT")
	case r.Operation&(Create|Update) != 0 && r.Object.IsNil():
		return fmt.Errorf("request.object is missing on %s", r.Operation)
	}
	return nil
}

// Subject returns the object that is judged: on a DELETE, the old one.
func (r *Request) Subject() value.Value {
	if r.Operation == Delete {
		return r.OldObject
	}
	return r.Object
}

// IsNamespace reports whether the request is about a Namespace.
func (r *Request) IsNamespace() bool { return r.Kind.Is("", "Namespace") }

// ObjectNamespace returns the namespace that the object lives in. A Namespace
// is its own request.namespace, but lives in none.
func (r *Request) ObjectNamespace() string {
	if r.IsNamespace() {
		return ""
	}
	return r.Namespace
}

// MatchNamespace returns what a rule's list of namespaces is compared with.
func (r *Request) MatchNamespace() string {
	if r.IsNamespace() {
		return r.NameOf(r.Subject())
	}
	return r.Namespace
}

// GenerateName returns the prefix that the new object's name is made from, or ""
// if its name was chosen. The API server makes the name after mutation and before
// validation, from the first 58 bytes of the prefix and 5 random ones.
func (r *Request) GenerateName() string {
	const longestPrefix, randomBytes = 58, 5
	prefix := r.Object.At("metadata", "generateName").Str()
	if r.Name == "" {
		return prefix
	}
	suffix, hasPrefix := strings.CutPrefix(r.Name, prefix[:min(len(prefix), longestPrefix)])
	if r.FromAPIServer && r.Operation == Create && hasPrefix && len(suffix) == randomBytes {
		return prefix
	}
	return ""
}

// NameOf returns the name by which object is matched: its own, else the
// request's, else the prefix that its name will be generated from.
func (r *Request) NameOf(object value.Value) string {
	metadata := object.Get("metadata")
	if name := metadata.Get("name").Str(); name != "" {
		return name
	}
	if r.Name != "" {
		return r.Name
	}
	return metadata.Get("generateName").Str()
}
