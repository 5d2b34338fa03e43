package eval

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// selection names one object of a cluster, or many. An empty namespace or name
// is any, and both may have wildcards, unless exact is set.
type selection struct {
	apiVersion, kind, namespace, name string
	selector                          *match.Selector
	exact                             bool
}

// selectionOf reads a selection whose variables have been substituted.
func (e *Evaluator) selectionOf(spec value.Value) (s selection, err error) {
	for key, field := range map[string]*string{"apiVersion": &s.apiVersion, "kind": &s.kind, "namespace": &s.namespace, "name": &s.name} {
		v := spec.Get(key)
		*field = v.Str()
		if !v.IsNil() && v.Kind() != value.String {
			return s, fmt.Errorf("a variable gave %s the type %s, not string", key, v.Kind())
		}
	}
	var report cursor.Report
	s.selector = match.CompileSelector(cursor.Detached(spec.Get("selector"), &report))
	if report.Failed() {
		return s, errors.New("invalid selector: " + report.FirstMessage())
	}
	s.namespace, err = e.confine(s.namespace)
	return s, err
}

// find asks the host, and then filters its answer, so a host may return too much.
func (e *Evaluator) find(s selection) ([]value.Value, error) {
	query := Query{Type: QueryResources, APIVersion: s.apiVersion, Selector: s.selector.String()}
	query.Kind, query.Subresource, _ = strings.Cut(s.kind, "/")
	if s.exact || !wildcard.Has(s.namespace) {
		query.Namespace = s.namespace
	}
	if s.exact || !wildcard.Has(s.name) {
		query.Name = s.name
	}
	answer, err := e.ask(query)
	if err != nil {
		return nil, err
	}
	var found []value.Value
	for _, object := range answer.Items() {
		metadata := object.Get("metadata")
		namespace := metadata.Get("namespace").Str()
		// A cluster-scoped object is in every namespace, except to a namespaced policy.
		inNamespace := s.selects(s.namespace, namespace) || (namespace == "" && e.policy.ID.Namespace == "")
		if inNamespace && s.selects(s.name, metadata.Get("name").Str()) && s.selector.Matches(metadata.Get("labels"), &e.env.Meter) {
			found = append(found, object)
		}
	}
	return found, e.env.Meter.Err()
}

func (s *selection) selects(wanted, actual string) bool {
	return wanted == "" || wanted == actual || (!s.exact && wildcard.Match(wanted, actual))
}
