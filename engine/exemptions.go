package engine

import (
	"errors"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// Exemptions are the requests that no policy is to see: see [Options.Exemptions].
// They match as a rule's exclude does, and are immutable.
type Exemptions match.Exemptions

// ResourceFilter names objects as a rule's kinds, namespaces and names do, with wildcards.
type ResourceFilter struct {
	Kind, Namespace, Name string
}

// Users are those who are in any of the lists. Roles need a [Host] that answers [QueryRoles].
type Users struct {
	Names, Groups, Roles, ClusterRoles []string
}

// NewExemptions exempts some objects, and all the requests of users who are not also in except.
func NewExemptions(objects []ResourceFilter, users, except Users) (*Exemptions, error) {
	var report cursor.Report
	anyOf := func(filters []value.Value) *match.Block {
		if filters == nil {
			return nil
		}
		return match.Compile(cursor.Detached(jsonObject("any", value.OfItems(filters)), &report))
	}
	var filters []value.Value
	for _, f := range objects {
		filters = append(filters, f.asFilter())
	}
	x := &Exemptions{Objects: anyOf(filters), Users: anyOf(users.asFilters()), ExceptUsers: anyOf(except.asFilters())}
	if report.Failed() {
		return nil, errors.New(report.FirstMessage())
	}
	return x, nil
}

// CoverObject reports whether the object of a [NewRequest] is exempt, whoever asks.
func (x *Exemptions) CoverObject(request *Request) bool {
	r := &request.request
	isListed, _ := x.Objects.Excludes(&match.Subject{Request: r, Object: r.Subject(), Operation: r.Operation, Meter: new(budget.Meter)})
	return isListed
}

func (f ResourceFilter) asFilter() value.Value {
	resources := []value.Member{{Key: "kinds", Value: jsonList(f.Kind)}}
	if f.Namespace != "*" {
		resources = append(resources, value.Member{Key: "namespaces", Value: jsonList(f.Namespace)})
	}
	if f.Name != "*" {
		resources = append(resources, value.Member{Key: "names", Value: jsonList(f.Name)})
	}
	return jsonObject("resources", value.OfMembers(resources))
}

// asFilters puts roles last, since only they need a look-up.
func (u Users) asFilters() (filters []value.Value) {
	addSubjects := func(kind string, names []string) {
		for _, name := range names {
			subject := value.OfMembers([]value.Member{{Key: "kind", Value: value.OfString(kind)}, {Key: "name", Value: value.OfString(name)}})
			filters = append(filters, jsonObject("subjects", value.OfItems([]value.Value{subject})))
		}
	}
	addSubjects("User", u.Names)
	addSubjects("Group", u.Groups)
	if len(u.Roles) > 0 {
		filters = append(filters, jsonObject("roles", jsonList(u.Roles...)))
	}
	if len(u.ClusterRoles) > 0 {
		filters = append(filters, jsonObject("clusterRoles", jsonList(u.ClusterRoles...)))
	}
	return filters
}

func jsonObject(key string, v value.Value) value.Value {
	return value.OfMembers([]value.Member{{Key: key, Value: v}})
}

func jsonList(texts ...string) value.Value {
	var items []value.Value
	for _, text := range texts {
		items = append(items, value.OfString(text))
	}
	return value.OfItems(items)
}
