package offline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stile-policy/stile/engine"
)

// Cluster stands in for a cluster. The zero Cluster knows nothing, so a context
// entry that needs a look-up leaves its variable undefined, as in Kyverno.
type Cluster struct {
	// Sources are found as targets and as clone sources, and in no other way.
	Sources []*Resource
	// Objects are found in those ways, as ConfigMaps, and by their API paths.
	Objects []*Resource
	// Complete means that the cluster has no other objects. A look-up of one then
	// fails, and does not leave its variable undefined.
	Complete bool

	// Live, if set, is a real cluster, which answers in place of all of the above.
	Live engine.Host

	// unborn is the object that is being created, which no API call can find yet.
	unborn    *Resource
	responses map[callKey]response
	globals   map[string]any
	kinds     map[groupKind]customKind
	// definitions are of the CRDs among Objects and Sources.
	definitions []definition
}

func (c *Cluster) missing(what string) error {
	if !c.Complete {
		return engine.ErrUnavailable
	}
	return fmt.Errorf("%s is not among the cluster's resources", what)
}

func (c *Cluster) configMap(namespace, name string) (engine.Data, error) {
	for _, object := range c.Objects {
		if object.ID == (ResourceID{"v1", "ConfigMap", namespace, name}) {
			return engine.ParseData(object.JSON)
		}
	}
	return engine.Data{}, c.missing("it")
}

func (c *Cluster) call(query engine.Query) (engine.Data, error) {
	method := cmp.Or(query.Method, "GET")
	for _, key := range []callKey{{method, query.URL}, {"", query.URL}} {
		if mock, ok := c.responses[key]; ok {
			return mock.answer()
		}
	}
	switch {
	case query.Type == engine.QueryAPICall && method == "GET" && query.Policy.Group == "policies.kyverno.io":
		// CEL has no undefined variable, so for these kinds the files are the whole cluster.
		whole := *c
		whole.Objects, whole.Complete = slices.Concat(c.Sources, c.Objects), true
		return whole.get(query.URL)
	case query.Type == engine.QueryAPICall && method == "GET":
		return c.get(query.URL)
	case c.Complete:
		return engine.Data{}, fmt.Errorf("apiCallResponses has no answer to this %s, and no call is made", method)
	}
	return engine.Data{}, engine.ErrUnavailable
}

func (c *Cluster) global(query engine.Query) (engine.Data, error) {
	reference := query.Name
	data, ok := c.globals[reference]
	var projection string
	// An entry's name may have dots, and so may a projection's.
	for dot := len(reference) - 1; dot >= 0 && !ok; dot-- {
		if reference[dot] == '.' {
			data, ok = c.globals[reference[:dot]]
			projection = reference[dot+1:]
		}
	}
	switch {
	case !ok && query.Optional:
		return engine.Data{}, nil
	case len(c.globals) == 0:
		return engine.Data{}, engine.ErrUnavailable
	}
	if ok && projection != "" {
		members, _ := data.(map[string]any)
		data, ok = members[projection]
	}
	if !ok {
		return engine.Data{}, fmt.Errorf("globalContextEntries has no %s", reference)
	}
	return toData(data)
}

// resources leaves the namespace and the selector to the engine. A subresource
// such as status is a part of its object.
func (c *Cluster) resources(query engine.Query) (engine.Data, error) {
	return engine.ParseData(listOf(distinct(slices.Concat(c.Sources, c.Objects), func(object *Resource) bool {
		id := object.ID
		return id.Kind == query.Kind && (query.APIVersion == "" || id.APIVersion == query.APIVersion) &&
			(query.Name == "" || id.Name == query.Name)
	})))
}

// distinct returns the objects to keep, and of those with one identity the first.
func distinct(objects []*Resource, keep func(*Resource) bool) []*Resource {
	var kept []*Resource
	seen := map[ResourceID]bool{}
	for _, object := range objects {
		if keep(object) && !seen[object.ID] {
			kept, seen[object.ID] = append(kept, object), true
		}
	}
	return kept
}

func listOf(objects []*Resource) []byte {
	items := make([][]byte, len(objects))
	for i, object := range objects {
		items[i] = object.JSON
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(",")))
}

// labels leaves out those whose values are not strings.
func (r *Resource) labels() map[string]string {
	var object struct {
		Metadata struct{ Labels map[string]string }
	}
	_ = json.Unmarshal(r.JSON, &object) // It skips only what has the wrong type.
	return object.Metadata.Labels
}
