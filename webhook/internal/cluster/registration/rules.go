package registration

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/cluster/registration/narrow"
)

// endpoint is one operation on one resource or subresource.
type endpoint struct {
	group, version, resource, operation string
}

// endpoints is what one webhook intercepts.
type endpoints map[endpoint]bool

func endpointOf(e narrow.Endpoint) endpoint {
	return endpoint{e.Group, e.Version, e.Resource, e.Operation}
}

// rules groups the endpoints into few rules, in an order that depends on nothing else.
func (e endpoints) rules(scope string) []rule {
	operations := map[endpoint][]string{}
	for each := range e {
		if each.version == "*" || !e[endpoint{each.group, "*", each.resource, each.operation}] {
			key := endpoint{group: each.group, version: each.version, resource: each.resource}
			operations[key] = append(operations[key], each.operation)
		}
	}
	resources := map[endpoint][]string{}
	for each, names := range operations {
		slices.Sort(names)
		key := endpoint{group: each.group, version: each.version, operation: strings.Join(names, " ")}
		resources[key] = append(resources[key], each.resource)
	}
	var rules []rule
	for _, key := range slices.SortedFunc(maps.Keys(resources), func(a, b endpoint) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.version, b.version), cmp.Compare(a.operation, b.operation))
	}) {
		slices.Sort(resources[key])
		rules = append(rules, rule{strings.Fields(key.operation), []string{key.group}, []string{key.version}, resources[key], scope})
	}
	return rules
}
