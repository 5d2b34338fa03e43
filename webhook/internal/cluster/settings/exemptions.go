package settings

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/stile-policy/stile/engine"
)

var filterSyntax = regexp.MustCompile(`\[([^\[\]]*)\]`)

func parseFilters(text string) (filters []engine.ResourceFilter, _ error) {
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
			filters = append(filters, engine.ResourceFilter{Kind: parts[0], Namespace: parts[1], Name: parts[2]})
		}
	}
	return filters, nil
}

// parseUsers splits a list into those who are exempt, and those with a "!", who never are.
func parseUsers(text string, exempt, except *[]string) error {
	for item := range strings.SplitSeq(text, ",") {
		name, isExcepted := strings.CutPrefix(strings.TrimSpace(item), "!")
		name = strings.TrimSpace(name)
		switch {
		case name == "":
		case isExcepted:
			*except = append(*except, name)
		default:
			*exempt = append(*exempt, name)
		}
	}
	return nil
}

func (s *Settings) compile() (err error) {
	s.narrowScope()
	if len(s.users.Roles)+len(s.users.ClusterRoles)+len(s.exceptUsers.Roles)+len(s.exceptUsers.ClusterRoles) > 0 {
		s.Queries = []engine.Query{{Type: engine.QueryRoles}}
	}
	s.Exemptions, err = engine.NewExemptions(s.filters, s.users, s.exceptUsers)
	return err
}

// narrowScope passes on what is filtered as a whole, which the API server then need not send.
func (s *Settings) narrowScope() {
	namespaceName := regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	for _, f := range s.filters {
		switch {
		case f.Name != "*":
		case f.Namespace == "*" && !strings.ContainsAny(f.Kind, "/.*?"):
			s.Scope.FilteredKinds = append(s.Scope.FilteredKinds, f.Kind)
		case f.Kind == "*/*" && namespaceName.MatchString(f.Namespace):
			s.Scope.FilteredNamespaces = append(s.Scope.FilteredNamespaces, f.Namespace)
		case f.Kind == "*" && namespaceName.MatchString(f.Namespace):
			s.Scope.FilteredObjectsIn = append(s.Scope.FilteredObjectsIn, f.Namespace)
		}
	}
}
