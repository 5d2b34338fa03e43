package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// The filters and the excluded users are compiled as a policy, so that they
// match as a policy's own blocks do, and as fast.

// filter is one [kind,namespace,name] of resourceFilters.
type filter struct {
	kind, namespace, name string
}

var filterSyntax = regexp.MustCompile(`\[([^\[\]]*)\]`)

func parseFilters(text string) (filters []filter, _ error) {
	if rest := strings.Trim(filterSyntax.ReplaceAllString(text, ""), " \t\r\n,'\""); rest != "" {
		return nil, fmt.Errorf("%.40q is not of the form [kind,namespace,name]", rest)
	}
	for _, found := range filterSyntax.FindAllStringSubmatch(text, -1) {
		parts := strings.Split(strings.ReplaceAll(found[1], " ", ""), ",")
		if len(parts) > 3 {
			return nil, fmt.Errorf("%.40q has more than a kind, a namespace and a name", found[0])
		}
		// As in Kyverno, a part that is left out matches only an empty one, and so no named object.
		if len(parts) == 3 && parts[0] != "" && parts[2] != "" {
			filters = append(filters, filter{parts[0], parts[1], parts[2]})
		}
	}
	return filters, nil
}

// users are excluded by any of four lists, unless one of them has a matching item with "!".
type users struct {
	names, groups, roles, clusterRoles userList
}

type userList struct {
	excluded, included []string
}

func (l *userList) parse(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		name, isIncluded := strings.CutPrefix(strings.TrimSpace(item), "!")
		switch name = strings.TrimSpace(name); {
		case name == "":
		case isIncluded:
			l.included = append(l.included, name)
		default:
			l.excluded = append(l.excluded, name)
		}
	}
	return nil
}

type object = map[string]any

func (u *users) blocks(side func(userList) []string) (blocks []object) {
	add := func(key string, items any) {
		blocks = append(blocks, object{key: items, "resources": object{"kinds": []string{"*/*"}}})
	}
	var subjects []object
	for kind, list := range map[string]userList{"User": u.names, "Group": u.groups} {
		for _, name := range side(list) {
			subjects = append(subjects, object{"kind": kind, "name": name})
		}
	}
	if subjects != nil {
		add("subjects", subjects)
	}
	if side(u.roles) != nil {
		add("roles", side(u.roles))
	}
	if side(u.clusterRoles) != nil {
		add("clusterRoles", side(u.clusterRoles))
	}
	return blocks
}

// filterBlocks makes one block of the filters that differ only in their kinds.
func filterBlocks(filters []filter) (blocks []object) {
	kinds, places := map[filter][]string{}, []filter{}
	for _, f := range filters {
		place := filter{namespace: f.namespace, name: f.name}
		if kinds[place] == nil {
			places = append(places, place)
		}
		kinds[place] = append(kinds[place], f.kind)
	}
	for _, place := range places {
		resources := object{"kinds": kinds[place]}
		if place.namespace != "*" {
			resources["namespaces"] = []string{place.namespace}
		}
		if place.name != "*" {
			resources["names"] = []string{place.name}
		}
		blocks = append(blocks, object{"resources": resources})
	}
	return blocks
}

func (s *Settings) compile() (err error) {
	s.narrowScope()
	filters := exemptingRules("resources", filterBlocks(s.filters), nil)
	users := exemptingRules("users", s.users.blocks(func(l userList) []string { return l.excluded }), s.users.blocks(func(l userList) []string { return l.included }))
	if s.Filters, _, err = compileRules(filters); err == nil {
		s.Exemptions, s.Queries, err = compileRules(append(filters, users...))
	}
	return err
}

func exemptingRules(name string, match, exclude []object) []object {
	if match == nil {
		return nil
	}
	rule := object{"name": name, "match": object{"any": match}, "validate": object{"message": "exempt", "deny": object{}}}
	if exclude != nil {
		rule["exclude"] = object{"any": exclude}
	}
	return []object{rule}
}

func compileRules(rules []object) (*engine.Set, []engine.Query, error) {
	if rules == nil {
		return engine.NewSet(), nil, nil
	}
	text, _ := json.Marshal(object{ // Strings always encode.
		"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy",
		"metadata": object{"name": "exemptions", "annotations": object{"pod-policies.kyverno.io/autogen-controllers": "none"}},
		"spec":     object{"background": false, "rules": rules},
	})
	policies, diagnostics := engine.Load("settings", text)
	if i := slices.IndexFunc(diagnostics, func(d engine.Diagnostic) bool { return !d.Warning }); i >= 0 {
		return nil, nil, errors.New(diagnostics[i].Message)
	}
	return engine.NewSet(policies...), policies[0].Queries(), nil
}

// narrowScope passes on what is filtered as a whole, which the API server then need not send.
func (s *Settings) narrowScope() {
	namespaceName := regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	for _, f := range s.filters {
		switch {
		case f.name != "*":
		case f.namespace == "*" && !strings.ContainsAny(f.kind, "/.*?"):
			s.Scope.FilteredKinds = append(s.Scope.FilteredKinds, f.kind)
		case f.kind == "*/*" && namespaceName.MatchString(f.namespace):
			s.Scope.FilteredNamespaces = append(s.Scope.FilteredNamespaces, f.namespace)
		}
	}
}
