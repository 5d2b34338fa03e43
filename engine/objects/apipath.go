package objects

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// Path is what a path of the API server names. Without a Name it is a list.
type Path struct{ APIVersion, Namespace, Resource, Name string }

// ParsePath is false for a path that is neither a list, an object nor its status.
func ParsePath(path string) (p Path, ok bool) {
	steps := strings.Split(strings.Trim(path, "/"), "/")
	prefix := map[string]int{"api": 2, "apis": 3}[steps[0]]
	if prefix == 0 || len(steps) <= prefix {
		return p, false
	}
	p.APIVersion, steps = strings.Join(steps[1:prefix], "/"), steps[prefix:]
	if len(steps) > 2 && steps[0] == "namespaces" {
		p.Namespace, steps = steps[1], steps[2:]
	}
	if p.Resource = steps[0]; len(steps) > 1 {
		p.Name = steps[1]
	}
	return p, len(steps) <= 2 || len(steps) == 3 && steps[2] == "status"
}

// covers leaves the kind out of account. A list without a namespace is of all namespaces.
func (p Path) covers(id ID) bool {
	if p.Name == "" {
		return id.APIVersion == p.APIVersion && (p.Namespace == "" || id.Namespace == p.Namespace)
	}
	return id.APIVersion == p.APIVersion && id.Namespace == p.Namespace && id.Name == p.Name
}

// unknownPath is not an absent object: a cluster may well answer that path.
func (h *Host) unknownPath() error {
	if !h.cluster.Complete {
		return engine.ErrUnavailable
	}
	return errors.New("that path is not among the cluster's resources")
}

// get answers a GET of the API server from the cluster's objects.
func (h *Host) get(address string) (engine.Data, error) {
	rawPath, rawQuery, _ := strings.Cut(address, "?")
	path, ok := ParsePath(rawPath)
	isScale := !ok && strings.HasSuffix(rawPath, "/scale")
	if isScale {
		path, ok = ParsePath(strings.TrimSuffix(rawPath, "/scale"))
	}
	if !ok || (isScale && path.Name == "") {
		return engine.Data{}, h.unknownPath()
	}
	isType := func(id ID) bool { return id.APIVersion == path.APIVersion && h.kinds.pluralOf(id) == path.Resource }
	found, err := h.matching(h.cluster.Objects, isType, func(id ID) bool { return path.covers(id) }, h.Creating)
	if err != nil {
		return engine.Data{}, err
	}
	switch {
	case len(found) == 0 && (path.Name != "" || !h.cluster.Complete):
		return engine.Data{}, h.missing("it")
	case isScale:
		return h.scaleOf(found[0])
	case path.Name != "":
		return engine.ParseData(found[0].JSON)
	}
	kind := "List"
	if len(found) > 0 {
		kind = found[0].ID.Kind + kind
	}
	found, err = selectBy(found, rawQuery)
	if err != nil {
		return engine.Data{}, err
	}
	slices.SortFunc(found, func(a, b *Object) int {
		return cmp.Or(cmp.Compare(a.ID.Namespace, b.ID.Namespace), cmp.Compare(a.ID.Name, b.ID.Name))
	})
	return toData(map[string]any{"apiVersion": path.APIVersion, "kind": kind, "metadata": struct{}{}, "items": json.RawMessage(listOf(found))})
}
