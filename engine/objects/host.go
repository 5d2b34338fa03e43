package objects

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/stile-policy/stile/engine"
)

// Cluster stands in for a cluster. The zero Cluster knows nothing, so a context
// entry that needs a look-up leaves its variable undefined, as in Kyverno.
type Cluster struct {
	// Sources are found as targets and as clone sources, and by a policy in CEL.
	Sources []*Object
	// Objects are found in those ways, as ConfigMaps, and by their API paths.
	Objects []*Object
	// Store, if set, has more Objects, which come after those.
	Store Store
	// Complete means that the cluster has no other objects. A look-up of one then
	// fails, and does not leave its variable undefined.
	Complete bool
	// NamespaceLabels, by namespace, stand in for those of a Namespace among Objects.
	NamespaceLabels map[string]map[string]string
	// Globals are the data of GlobalContextEntries by name, as JSON.
	Globals map[string][]byte

	// listed has the names of the Globals that list Kubernetes objects. The others are the answers of calls.
	listed []string
}

// Store holds objects outside memory. Namespaces and CRDs belong in [Cluster.Objects], not here.
type Store interface {
	// Find returns, in order, the objects that both functions accept. isType
	// gets an ID that has only APIVersion and Kind. The objects need no Doc.
	Find(isType, isWanted func(ID) bool) ([]*Object, error)
}

// Host answers the engine's look-ups from a [Cluster]. It is safe for concurrent use, and cheap to copy.
type Host struct {
	// Creating is the object that a request creates, which no API call can find yet.
	Creating *Object

	cluster Cluster
	user    User
	kinds   Kinds
	labels  map[string]map[string]string // by namespace
}

// NewHost returns the host for a user's requests. The CRDs in the cluster give their kinds' plurals and schemas.
func NewHost(cluster Cluster, user User) Host {
	h := Host{cluster: cluster, user: user, labels: map[string]map[string]string{}}
	for _, object := range slices.Concat(cluster.Objects, cluster.Sources) {
		if object.ID.IsDefinition() {
			h.kinds.Define(object) // One that is malformed defines nothing, as in a cluster.
		}
	}
	for _, object := range cluster.Objects {
		if object.ID.IsNamespace() {
			h.labels[object.ID.Name] = object.labels()
		}
	}
	maps.Copy(h.labels, cluster.NamespaceLabels)
	return h
}

// Lookup implements [engine.Host]. A namespace that the cluster lacks has only [NameLabel].
func (h *Host) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	switch query.Type {
	case engine.QueryNamespaceLabels:
		return toData(WithNameLabel(query.Namespace, h.labels[query.Namespace]))
	case engine.QueryNamespace:
		return h.namespace(query.Namespace)
	case engine.QueryRoles:
		return toData(map[string]any{"roles": append([]string{}, h.user.Roles...), "clusterRoles": append([]string{}, h.user.ClusterRoles...)})
	case engine.QueryConfigMap:
		return h.configMap(query.Namespace, query.Name)
	case engine.QueryAPICall, engine.QueryService:
		return h.call(query)
	case engine.QueryGlobalContext:
		return h.global(query)
	case engine.QueryKind:
		return h.kinds.names(query)
	case engine.QuerySchema:
		return h.kinds.schema(query)
	case engine.QueryResources:
		return h.resources(query)
	}
	return engine.Data{}, fmt.Errorf("a look-up of %s needs a cluster", query.Type)
}

// Overrides reports whether the host was given the labels, the roles or the CRD
// that a query is about, so that its answer should win over a real cluster's.
func (h *Host) Overrides(query engine.Query) bool {
	switch query.Type {
	case engine.QueryNamespaceLabels:
		return h.labels[query.Namespace] != nil
	case engine.QueryRoles:
		return h.user.hasRoles()
	case engine.QueryKind, engine.QuerySchema:
		return h.kinds.version(query.APIVersion, query.Kind, query.Resource) != nil
	}
	return false
}

// absence names what the cluster lacks.
type absence string

func (a absence) Error() string { return string(a) + " is not among the cluster's resources" }
func (absence) Unwrap() error   { return engine.ErrNotFound }

func (h *Host) missing(what string) error {
	if !h.cluster.Complete {
		return engine.ErrUnavailable
	}
	return absence(what)
}

// namespace makes up one that the cluster lacks.
func (h *Host) namespace(name string) (engine.Data, error) {
	id := ID{APIVersion: "v1", Kind: "Namespace", Name: name}
	if object := cmp.Or(find(h.cluster.Objects, id), find(h.cluster.Sources, id)); object != nil {
		return engine.ParseData(object.JSON)
	}
	metadata := map[string]any{"name": name, "labels": WithNameLabel(name, h.labels[name])}
	return toData(map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
}

func (h *Host) configMap(namespace, name string) (engine.Data, error) {
	wanted := ID{"v1", "ConfigMap", namespace, name}
	isType := func(id ID) bool { return id.APIVersion == "v1" && id.Kind == "ConfigMap" }
	found, err := h.matching(h.cluster.Objects, isType, func(id ID) bool { return id == wanted }, nil)
	if err != nil {
		return engine.Data{}, err
	}
	if len(found) > 0 {
		return engine.ParseData(found[0].JSON)
	}
	return engine.Data{}, h.missing("it")
}

func (h *Host) call(query engine.Query) (engine.Data, error) {
	if query.Type != engine.QueryAPICall || cmp.Or(query.Method, "GET") != "GET" {
		return engine.Data{}, engine.ErrUnavailable
	}
	if query.Policy.Group != "policies.kyverno.io" {
		return h.get(query.URL)
	}
	// CEL has no undefined variable, so for these kinds the objects are the whole cluster.
	whole := *h
	whole.cluster = Cluster{Objects: slices.Concat(h.cluster.Sources, h.cluster.Objects), Store: h.cluster.Store, Complete: true}
	return whole.get(query.URL)
}

// resources leaves the namespace and the selector to the engine. A subresource
// such as status is a part of its object.
func (h *Host) resources(query engine.Query) (engine.Data, error) {
	isType := func(id ID) bool {
		return id.Kind == query.Kind && (query.APIVersion == "" || id.APIVersion == query.APIVersion)
	}
	isNamed := func(id ID) bool { return query.Name == "" || id.Name == query.Name }
	found, err := h.matching(slices.Concat(h.cluster.Sources, h.cluster.Objects), isType, isNamed, nil)
	if err != nil {
		return engine.Data{}, err
	}
	return engine.ParseData(listOf(found))
}

// matching returns the objects that both functions accept, among held and then in the
// store. It leaves out except, and of objects with one identity all but the first.
func (h *Host) matching(held []*Object, isType, isWanted func(ID) bool, except *Object) (found []*Object, err error) {
	var stored []*Object
	if h.cluster.Store != nil {
		stored, err = h.cluster.Store.Find(isType, isWanted)
	}
	seen := map[ID]bool{}
	for _, objects := range [][]*Object{held, stored} {
		for _, object := range objects {
			if isWanted(object.ID) && isType(object.ID) && !object.is(except) && !seen[object.ID] {
				found, seen[object.ID] = append(found, object), true
			}
		}
	}
	return found, err
}

func listOf(objects []*Object) []byte {
	items := make([][]byte, len(objects))
	for i, object := range objects {
		items[i] = object.JSON
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(",")))
}

func find(objects []*Object, id ID) *Object {
	for _, object := range objects {
		if object.ID == id {
			return object
		}
	}
	return nil
}

func toData(v any) (engine.Data, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return engine.Data{}, err
	}
	return engine.ParseData(text)
}
