package offline

import (
	"context"
	"encoding/json"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/engine/objects"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// CRDs adds the CustomResourceDefinitions under paths to a cluster. Read them
// before any resources: those of a cluster-scoped kind then get no namespace.
func (l *Loader) CRDs(cluster *Cluster, paths ...string) {
	for _, resource := range l.Resources(paths...) {
		if resource.ID.Kind != objects.DefinitionKind && !isNamed(resource.Doc.Position("").File, paths) {
			l.Report(leaveOut(resource.Doc, "a CustomResourceDefinition")...)
			continue
		}
		found := l.kinds.Define(resource)
		l.Report(found...)
		if found == nil {
			cluster.Objects = append(cluster.Objects, resource)
		}
	}
}

// TakeScopes reads resources again if there are CRDs among them, so that those of a cluster-scoped kind lose the default namespace.
func (l *Loader) TakeScopes(resources []*Resource) {
	hasDefinitions := false
	for _, resource := range resources {
		if resource.ID.IsDefinition() {
			l.kinds.Define(resource) // One that is malformed is still judged.
			hasDefinitions = true
		}
	}
	if !hasDefinitions {
		return
	}
	for _, resource := range resources {
		if resource.ID.Namespace == "" || resource.Doc.Namespace() != "" {
			continue
		}
		if again, _ := l.ResourceOf(resource.Doc); again != nil { // Its problems were reported the first time.
			resource.ID, resource.JSON = again.ID, again.JSON
		}
	}
}

// FillGlobalEntries fills the GlobalContextEntries among resources from a cluster's objects.
func (l *Loader) FillGlobalEntries(ctx context.Context, cluster *Cluster, resources []*Resource) {
	l.Report(cluster.FillGlobals(ctx, resources)...)
}

// Context adds the resources and the images of a context file to a cluster.
func (l *Loader) Context(cluster *Cluster, path string) {
	var file struct {
		Header
		Spec struct {
			Resources []map[string]any `json:"resources"`
			Images    []images.Mock    `json:"images"`
		} `json:"spec"`
	}
	doc, ok := l.decodeOne(path, &file)
	if !ok {
		return
	}
	l.addObjects(cluster, doc, file.Spec.Resources)
	for i, mock := range file.Spec.Images {
		for _, problem := range cluster.images.Add(mock) {
			l.Report(doc.Errorf(decode.Item("/spec/images", i)+problem.Pointer, "%s", problem.Message))
		}
	}
}

// ClusterResources adds a ClusterResource file to a cluster, which is then
// complete. resolve gives the path of a CRD file that it names.
func (l *Loader) ClusterResources(cluster *Cluster, path string, resolve func(string) string) {
	var file struct {
		Header
		Spec struct {
			CRDs      []string         `json:"crds"`
			Resources []map[string]any `json:"resources"`
		} `json:"spec"`
	}
	cluster.Complete = true
	if doc, ok := l.decodeOne(path, &file); ok {
		for i, crds := range file.Spec.CRDs {
			l.Blaming(doc, decode.Item("/spec/crds", i), func() { l.CRDs(cluster, resolve(crds)) })
		}
		l.addObjects(cluster, doc, file.Spec.Resources)
	}
}

// Blaming calls load, and places its problems that have no file of their own,
// such as a file that cannot be read, at pointer in doc.
func (l *Loader) Blaming(doc engine.Document, pointer string, load func()) {
	before := len(l.Diagnostics)
	load()
	for i := before; i < len(l.Diagnostics); i++ {
		if problem := l.Diagnostics[i]; problem.Position.File == "" {
			l.Diagnostics[i] = doc.Errorf(pointer, "%s", problem.Message)
		}
	}
}

// addObjects adds the objects that are written in doc under spec.resources.
func (l *Loader) addObjects(cluster *Cluster, doc engine.Document, written []map[string]any) {
	for _, object := range written {
		if id := IDOf(object); id.IsDefinition() {
			text, _ := json.Marshal(object) // It was decoded from JSON.
			l.kinds.Define(&Resource{ID: id, JSON: text, Doc: doc})
		}
	}
	for i, object := range written {
		pointer, id := decode.Item("/spec/resources", i), IDOf(object)
		text, err := json.Marshal(object)
		if err != nil || id.APIVersion == "" || id.Kind == "" {
			l.Report(doc.Errorf(pointer, "this resource has no apiVersion or no kind"))
			continue
		}
		resource, found := l.kinds.WithDefaults(Resource{ID: id, JSON: text, Doc: doc}, pointer)
		l.Report(found...)
		if resource != nil {
			cluster.Objects = append(cluster.Objects, resource)
		}
	}
}
