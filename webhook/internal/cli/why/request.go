package why

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// request is what the API server would show the first webhook.
type request struct {
	// resource is as it is written. If Kubernetes generates its name, its ID has the prefix and a *.
	resource    *offline.Resource
	plural      string
	operation   engine.Operation
	object, old []byte
	user        engine.UserInfo
	// template is where resource's document has the object, if a controller makes it.
	template []string
}

// namespace is the request's, which for a Namespace is its name.
func (r *request) namespace() string {
	if r.resource.ID.IsNamespace() {
		return r.resource.ID.Name
	}
	return r.resource.ID.Namespace
}

func (q *inquiry) requests(ctx context.Context, user engine.UserInfo) (requests []*request, _ error) {
	if len(q.Documents) == 0 {
		r, err := q.ofStored(ctx, user)
		return []*request{r}, err
	}
	for _, doc := range q.Documents {
		r, err := q.ofDocument(ctx, doc, user)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", doc.Position(""), err)
		}
		if r.resource.ID.IsNamespace() && r.object != nil {
			q.host.namespaces[r.resource.ID.Name] = parse(r.object)
		}
		if doc.IsPolicy() {
			q.note("Stile also checks a policy itself when it is written, which is left out here: 'stile lint' does that.")
		}
		requests = append(requests, r)
	}
	return requests, nil
}

// findType takes kubectl's spellings: a plural, a kind or a short name, with any .GROUP or .VERSION.GROUP after it.
func findType(catalog *kube.Catalog, written string) (kube.Served, error) {
	name, rest, _ := strings.Cut(strings.ToLower(written), ".")
	for _, isNamed := range []func(kube.Served) bool{
		func(s kube.Served) bool { return s.Name == name || strings.ToLower(s.Kind) == name },
		func(s kube.Served) bool { return slices.Contains(s.ShortNames, name) },
	} {
		for _, served := range catalog.Served {
			if isNamed(served) && (rest == "" || rest == served.Group || rest == served.Version+"."+served.Group) {
				return served, nil
			}
		}
	}
	return kube.Served{}, fmt.Errorf("the cluster has no type %q; a file goes after --resource", written)
}

func (q *inquiry) ofStored(ctx context.Context, user engine.UserInfo) (*request, error) {
	served, err := findType(q.catalog, q.Type)
	if err != nil {
		return nil, err
	}
	id := offline.ResourceID{APIVersion: served.APIVersion(), Kind: served.Kind, Name: q.Name}
	if served.Namespaced {
		id.Namespace = cmp.Or(q.Namespace, q.client.Namespace)
	}
	stored, err := q.client.Do(ctx, kube.Call{Path: served.Path(id.Namespace, id.Name)})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", id, err)
	}
	doc, _, ok := asKubectlShows(strings.ToLower(id.Kind)+"/"+id.Name, stored)
	if !ok {
		return nil, fmt.Errorf("%s cannot be read as one object", id)
	}
	r := &request{resource: &offline.Resource{ID: id, JSON: stored, Doc: doc}, plural: served.Name, user: user}
	r.operation = cmp.Or(q.Operation, engine.Update)
	if r.operation != engine.Create {
		r.old = stored
	}
	if r.operation != engine.Delete {
		r.object = stored
	}
	return r, nil
}

func (q *inquiry) ofDocument(ctx context.Context, doc engine.Document, user engine.UserInfo) (*request, error) {
	if _, problems := new(objects.Kinds).Read(doc); problems.Err() != nil {
		return nil, errors.New(problems[0].Message)
	}
	kinds := q.catalog.Find(doc.APIVersion(), doc.Kind())
	if len(kinds) == 0 || kinds[0].APIVersion() != doc.APIVersion() {
		return nil, fmt.Errorf("the cluster has no kind %s %s", doc.APIVersion(), doc.Kind())
	}
	resource, sent := objects.AsWritten(doc), parse(doc.JSON())
	id, metadata := &resource.ID, ensure(sent, "metadata")
	switch {
	case !kinds[0].Namespaced:
		id.Namespace = ""
		delete(metadata, "namespace")
	case id.Namespace != "" && q.Namespace != "" && id.Namespace != q.Namespace:
		return nil, fmt.Errorf("the object is in the namespace %q, and --namespace is %q", id.Namespace, q.Namespace)
	default:
		id.Namespace = cmp.Or(id.Namespace, q.Namespace, q.client.Namespace)
		metadata["namespace"] = id.Namespace
	}
	if id.Name == "" && textOf(metadata, "generateName") == "" {
		return nil, fmt.Errorf("the %s has no name", id.Kind)
	}
	r := &request{resource: &resource, plural: kinds[0].Name, user: user, operation: q.Operation}
	if err := q.readOld(ctx, r, kinds[0]); err != nil {
		return nil, err
	}
	id.Name = cmp.Or(id.Name, namePrefix(textOf(metadata, "generateName"))+"*")
	if r.operation == engine.Delete {
		return r, nil
	}
	if r.old != nil {
		sent = updated(parse(r.old), sent, isCustom(kinds[0].Group))
	}
	if isCustom(kinds[0].Group) {
		q.setSchemaDefaults(ctx, sent, *id)
	}
	setDefaults(sent)
	r.object = encode(sent)
	return r, nil
}

// readOld also settles the operation.
func (q *inquiry) readOld(ctx context.Context, r *request, served kube.Served) (err error) {
	id := r.resource.ID
	if id.Name != "" && r.operation != engine.Create {
		r.old, err = q.client.Do(ctx, kube.Call{Path: served.Path(id.Namespace, id.Name)})
	}
	switch {
	case err != nil && !kube.IsNotFound(err):
		return fmt.Errorf("reading the stored %s, which --operation CREATE does without: %w", id, err)
	case r.old != nil:
		r.operation = cmp.Or(r.operation, engine.Update)
	case cmp.Or(r.operation, engine.Create) != engine.Create:
		return fmt.Errorf("%s does not exist, so there is nothing to %s", id, strings.ToLower(string(r.operation)))
	default:
		r.operation = engine.Create
	}
	return nil
}

// isCustom is false for Kubernetes' own groups, though a few CRDs are under k8s.io too.
func isCustom(group string) bool {
	return strings.Contains(group, ".") && (!strings.HasSuffix(group, ".k8s.io") || group == "gateway.networking.k8s.io")
}

// generatedSuffix stands for the random end of a name.
const generatedSuffix = "x7k2p"

// namePrefix is as much of a generateName as Kubernetes keeps.
func namePrefix(generateName string) string {
	return generateName[:min(len(generateName), 63-len(generatedSuffix))]
}
