// Package objects is an [engine.Host] for objects that are held in memory. The
// command line and the playground both use it, so that they give one verdict.
//
// [Kinds.Read] gives a document the defaults that Kyverno's command line gives it.
// [NewHost] answers a policy's look-ups from the objects that were read.
package objects

import (
	"encoding/json"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

// ID tells an object from the others.
type ID struct {
	APIVersion string
	Kind       string
	Namespace  string
	Name       string
}

// String returns "Kind namespace/name" or "Kind name".
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// Group returns the API group, which is "" for the core group.
func (id ID) Group() string {
	if group, _, isGrouped := strings.Cut(id.APIVersion, "/"); isGrouped {
		return group
	}
	return ""
}

// Object is something to be judged or looked up.
type Object struct {
	ID   ID
	JSON []byte
	// Doc is the document in which it is written.
	Doc engine.Document
	// IsPayload is as in [engine.Attributes].
	IsPayload bool
	// Serial, unless it is 0, is the same in every copy of an object that is read more than once, and in no other.
	Serial int
}

// AsWritten returns a document as an object, without any defaults.
func AsWritten(doc engine.Document) Object {
	return Object{ID: ID{doc.APIVersion(), doc.Kind(), doc.Namespace(), doc.Name()}, JSON: doc.JSON(), Doc: doc}
}

// Read returns a document as an object with its defaults, or else says why it is none.
// An object without a namespace is in "default", unless its kind is cluster-scoped.
// A Namespace has [NameLabel].
func (k *Kinds) Read(doc engine.Document) (*Object, engine.Diagnostics) {
	return k.WithDefaults(AsWritten(doc), "")
}

// WithDefaults is [Kinds.Read] for an object that is written at a JSON Pointer in
// its document. Its JSON must be compact, and is overwritten.
func (k *Kinds) WithDefaults(object Object, pointer string) (*Object, engine.Diagnostics) {
	if object.ID.APIVersion == "" || object.ID.Kind == "" {
		return nil, engine.Diagnostics{object.Doc.Errorf(pointer, "this document has no apiVersion or no kind, so it cannot be a resource")}
	}
	scanned := scanObject(object.JSON)
	if found := scanned.check(object.Doc, pointer); found != nil {
		return nil, found
	}
	if object.ID.Namespace == "" && !k.isClusterScoped(object.ID) {
		object.ID.Namespace = "default"
		scanned.setDefaultNamespace()
	}
	object.JSON = scanned.text
	if object.ID.IsNamespace() {
		object.addNameLabel()
	}
	return &object, nil
}

// is tells an object from another with the same ID.
func (o *Object) is(other *Object) bool {
	return o == other || (other != nil && o.Serial != 0 && o.Serial == other.Serial)
}

// labels gives "" for a value that is not a string.
func (o *Object) labels() map[string]string {
	var object struct {
		Metadata struct{ Labels map[string]string }
	}
	_ = json.Unmarshal(o.JSON, &object) // It skips only what has the wrong type.
	return object.Metadata.Labels
}

// field returns the scalar at a dotted path as text, or "".
func (o *Object) field(path string) string {
	tree, _ := value.Parse(o.JSON) // What is not JSON has no fields.
	found := tree.At(strings.Split(path, ".")...)
	if text, isScalar := found.Text(); isScalar && !found.IsNil() {
		return text
	}
	return ""
}
