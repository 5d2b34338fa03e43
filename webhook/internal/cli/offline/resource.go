package offline

import (
	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
)

type (
	// Resource is an object to be judged.
	Resource = objects.Object
	// ResourceID tells a resource from the others.
	ResourceID = objects.ID
)

// Resources reads the resources in the given files and folders.
func (l *Loader) Resources(paths ...string) []*Resource { return loadObjects(l, paths, l.ResourceOf) }

// ResourceOf reads one document as a resource. It does not change the loader.
func (l *Loader) ResourceOf(doc engine.Document) (*Resource, engine.Diagnostics) {
	return l.kinds.Read(doc)
}

// Payloads reads any JSON objects, for the policies in JSON mode. Each is named as its file is written.
func (l *Loader) Payloads(path, name string) []*Resource {
	return load(l, []string{path}, func(doc engine.Document) (*Resource, engine.Diagnostics) {
		return &Resource{ID: ResourceID{Kind: "JSON", Name: name}, JSON: doc.JSON(), Doc: doc, IsPayload: true}, nil
	})
}

// InCluster stands for the file of an object that a cluster holds.
const InCluster = "<cluster>"

// StoredResource reads an object that a cluster holds, which needs no defaults.
func (l *Loader) StoredResource(object []byte) (resources []*Resource) {
	docs, found := engine.ParseFile(InCluster, object)
	l.Report(found...)
	for _, doc := range docs {
		id := ResourceID{APIVersion: doc.APIVersion(), Kind: doc.Kind(), Namespace: doc.Namespace(), Name: doc.Name()}
		resources = append(resources, &Resource{ID: id, JSON: object, Doc: doc})
	}
	return resources
}

// IDOf returns the identity of an object.
func IDOf(object map[string]any) ResourceID {
	metadata, _ := object["metadata"].(map[string]any)
	text := func(value any) string {
		s, _ := value.(string)
		return s
	}
	return ResourceID{APIVersion: text(object["apiVersion"]), Kind: text(object["kind"]), Namespace: text(metadata["namespace"]), Name: text(metadata["name"])}
}
