package offline

import "github.com/stile-policy/stile/engine"

// ResourceID tells a resource from the others.
type ResourceID struct {
	APIVersion string
	Kind       string
	Namespace  string
	Name       string
}

// String returns "Kind namespace/name" or "Kind name".
func (id ResourceID) String() string {
	if id.Namespace == "" {
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// Resource is an object to be judged.
type Resource struct {
	ID ResourceID
	// JSON is the object with the defaults of Kyverno's command line.
	JSON []byte
	Doc  engine.Document

	isPayload bool
}

// Resources reads the resources in the given files and folders.
func (l *Loader) Resources(paths ...string) []*Resource { return load(l, paths, l.ResourceOf) }

// ResourceOf reads one document as a resource. It does not change the loader.
func (l *Loader) ResourceOf(doc engine.Document) (*Resource, engine.Diagnostics) {
	if found := requireType(doc, "a resource"); found != nil {
		return nil, found
	}
	return l.newResource(doc, "", ResourceID{doc.APIVersion(), doc.Kind(), doc.Namespace(), doc.Name()}, doc.JSON())
}

// Payloads reads any JSON objects, for the policies in JSON mode. Each is named as its file is written.
func (l *Loader) Payloads(path, name string) []*Resource {
	return load(l, []string{path}, func(doc engine.Document) (*Resource, engine.Diagnostics) {
		return &Resource{ID: ResourceID{Kind: "JSON", Name: name}, JSON: doc.JSON(), Doc: doc, isPayload: true}, nil
	})
}

// InCluster stands for the file of an object that a cluster holds.
const InCluster = "<cluster>"

// StoredResource reads an object that a cluster holds, which needs no defaults.
func (l *Loader) StoredResource(object []byte) (resources []*Resource) {
	docs, found := engine.ParseFile(InCluster, object)
	l.Report(found...)
	for _, doc := range docs {
		resources = append(resources, &Resource{ID: ResourceID{doc.APIVersion(), doc.Kind(), doc.Namespace(), doc.Name()}, JSON: object, Doc: doc})
	}
	return resources
}

// newResource gives the defaults to the compact JSON of an object at pointer in doc.
func (l *Loader) newResource(doc engine.Document, pointer string, id ResourceID, text []byte) (*Resource, engine.Diagnostics) {
	object := scanObject(text)
	if found := object.check(doc, pointer); found != nil {
		return nil, found
	}
	if id.Namespace == "" && !l.isClusterScoped(id) {
		id.Namespace = "default"
		object.setDefaultNamespace()
	}
	return &Resource{ID: id, JSON: object.text, Doc: doc}, nil
}

// IDOf returns the identity of an object.
func IDOf(object map[string]any) ResourceID {
	metadata, _ := object["metadata"].(map[string]any)
	text := func(value any) string {
		s, _ := value.(string)
		return s
	}
	return ResourceID{text(object["apiVersion"]), text(object["kind"]), text(metadata["namespace"]), text(metadata["name"])}
}
