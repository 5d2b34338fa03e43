package migrate

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// lookups is what the text of a policy, or of a GlobalContextEntry, shows that it reads.
type lookups struct {
	catalog *kube.Catalog
	needs   []rbac.Need
	// isOpen is set if a variable or an expression chooses some resource.
	isOpen bool
}

var (
	variableSyntax = regexp.MustCompile(`\{\{.*?\}\}`)
	celLookup      = regexp.MustCompile(`\bresource\s*\.\s*(Get|List|Post|get|list|post)\s*\((?:\s*["']([^"']*)["']\s*,\s*["']([^"']*)["']\s*[,)])?`)
)

func lookupsOf(object []byte, catalog *kube.Catalog) *lookups {
	var read struct{ Spec any }
	_ = json.Unmarshal(object, &read) // The API server stored it.
	l := &lookups{catalog: catalog}
	l.walk("", read.Spec)
	return l
}

func (l *lookups) walk(key string, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			l.walk(key, item)
		}
	case map[string]any:
		l.addObject(key, value)
		for _, name := range slices.Sorted(maps.Keys(value)) {
			l.walk(name, value[name])
		}
	case string:
		for _, call := range celLookup.FindAllStringSubmatch(value, -1) {
			l.add(groupOf(call[2]), call[3], strings.Replace(strings.ToLower(call[1]), "post", "create", 1))
		}
	}
}

func groupOf(apiVersion string) string {
	group, _ := path.Split(apiVersion)
	return strings.TrimSuffix(group, "/")
}

func (l *lookups) addObject(key string, object map[string]any) {
	text := func(name string) string {
		s, _ := object[name].(string)
		return s
	}
	switch {
	case key == "apiCall" && text("urlPath") != "":
		l.addPath(text("method"), text("urlPath"))
	case key == "kubernetesResource":
		l.add(text("group"), text("resource"), "list", "watch")
	case key == "paramKind":
		for _, served := range l.catalog.Find(text("apiVersion"), text("kind")) {
			l.add(served.Group, served.Name, "get", "list")
		}
	}
}

// addPath reads a path as the API server's authorizer does.
func (l *lookups) addPath(method, urlPath string) {
	urlPath, _, _ = strings.Cut(variableSyntax.ReplaceAllString(urlPath, "{}"), "?")
	steps, group := strings.Split(strings.Trim(urlPath, "/"), "/"), ""
	switch {
	case steps[0] == "api" && len(steps) > 2:
		steps = steps[2:]
	case steps[0] == "apis" && len(steps) > 3:
		group, steps = steps[1], steps[3:]
	default: // It is discovery, which anyone may read, or else a variable holds most of it.
		l.isOpen = l.isOpen || strings.Contains(urlPath, "{}")
		return
	}
	if steps[0] == "namespaces" && len(steps) > 2 {
		steps = steps[2:]
	}
	resource, verb := steps[0], "get"
	if len(steps) > 2 {
		resource += "/" + steps[2]
	}
	switch {
	case method == "POST":
		verb = "create"
	case len(steps) == 1:
		verb = "list"
	}
	l.add(group, resource, verb)
}

func (l *lookups) add(group, resource string, verbs ...string) {
	if resource == "" || strings.Contains(group+resource, "{}") {
		l.isOpen = true
		return
	}
	l.needs = append(l.needs, rbac.Need{Group: group, Resource: resource, Verbs: verbs})
}
