package registration

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration/narrow"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// finder finds what triggers name in a cluster. Thousands of policies have the same few, so it remembers.
type finder struct {
	catalog *kube.Catalog
	known   map[engine.Trigger]found
}

// found is what one trigger names.
type found struct {
	endpoints []narrow.Endpoint
	// kinds has the kind of each endpoint that is no subresource.
	kinds map[narrow.Endpoint]string
	// hasKind is set even if the trigger's operation cannot happen to the kind.
	hasKind bool
}

func newFinder(catalog *kube.Catalog) *finder {
	return &finder{catalog, map[engine.Trigger]found{}}
}

// isChatter tells what a wildcard must leave alone: the reviews that sit in
// front of other calls, and the objects that the control plane writes all the time.
func isChatter(served *kube.Served) bool {
	switch served.Group {
	case "authorization.k8s.io", "authentication.k8s.io", "coordination.k8s.io", "events.k8s.io":
		return true
	}
	return served.Group == "" && served.Name == "events"
}

func scopeOf(served *kube.Served) engine.Scopes {
	switch {
	case served.Namespaced:
		return engine.ScopeNamespaced
	case served.Group == "" && served.Name == kube.Namespaces.Name:
		return engine.ScopeNamespaces
	}
	return engine.ScopeCluster
}

func (f *finder) find(trigger engine.Trigger) found {
	trigger.Type = ""
	result, isKnown := f.known[trigger]
	if isKnown {
		return result
	}
	result.kinds = map[narrow.Endpoint]string{}
	isWildcard := kindmatch.IsWildcard(trigger)
	for i := range f.catalog.Served {
		served := &f.catalog.Served[i]
		if isWildcard && isChatter(served) {
			continue
		}
		for _, resource := range resourcesOf(trigger, served) {
			result.hasKind = true
			if resource == "" {
				continue
			}
			e := narrow.Endpoint{Group: served.Group, Version: served.Version, Resource: resource, Operation: string(trigger.Operation), Scopes: scopeOf(served)}
			if trigger.Version == "*" {
				e.Version = "*"
			}
			result.endpoints = append(result.endpoints, e)
			if resource == served.Name {
				result.kinds[e] = served.Kind
			}
		}
	}
	f.known[trigger] = result
	return result
}

var verbs = map[engine.Operation]string{engine.Create: "create", engine.Update: "update", engine.Delete: "delete"}

// resourcesOf lists what a trigger names of one served resource. An empty name
// is the resource itself, when the trigger's operation cannot happen to it.
func resourcesOf(trigger engine.Trigger, served *kube.Served) (resources []string) {
	isKind := kindmatch.Names(trigger, served)
	if isKind && kindmatch.Glob(trigger.Subresource, "") {
		resources = []string{""}
		if slices.Contains(served.Verbs, verbs[trigger.Operation]) {
			resources[0] = served.Name
		}
	}
	for _, sub := range served.Subresources {
		named := isKind && trigger.Subresource != "" && kindmatch.Glob(trigger.Subresource, sub.Name)
		// A subresource's own kind may be of another group than its resource, as Scale is.
		byOwnKind := trigger.Resource == "" && trigger.Subresource == "" && trigger.Kind == sub.Kind && sub.Kind != served.Kind &&
			kindmatch.Glob(trigger.Group, cmp.Or(sub.Group, served.Group)) && kindmatch.Glob(trigger.Version, cmp.Or(sub.Version, served.Version))
		// A Pod rule also guards the way to add a container to a running Pod.
		ephemeral := isKind && trigger.Resource == "" && trigger.Subresource == "" && served.Group == "" && sub.Name == "ephemeralcontainers" && trigger.Operation == engine.Update
		if named || byOwnKind || ephemeral {
			resources = append(resources, served.Name+"/"+sub.Name)
		}
	}
	return resources
}

// excluded gives the resources that a trigger names in every form that they are served in.
func (f *finder) excluded(trigger engine.Trigger) (endpoints []narrow.Endpoint) {
	result := f.find(trigger)
	for _, e := range result.endpoints {
		isMissed := func(form kube.Resource) bool {
			return !kindmatch.Glob(trigger.Group, form.Group) || !kindmatch.Glob(trigger.Version, form.Version)
		}
		if result.kinds[e] != "" && !slices.ContainsFunc(formsOf(e, f.catalog), isMissed) {
			endpoints = append(endpoints, e.Unversioned())
		}
	}
	return endpoints
}

// missingKinds names the kinds of the triggers that the cluster does not serve.
func (f *finder) missingKinds(triggers []engine.Trigger) (missing []string, anyFound bool) {
	for _, trigger := range triggers {
		if f.find(trigger).hasKind {
			anyFound = true
			continue
		}
		name := strings.TrimLeft(path.Join(trigger.Group, trigger.Version, trigger.Kind+trigger.Resource, trigger.Subresource), "*/")
		if !slices.Contains(missing, name) {
			missing = append(missing, name)
		}
	}
	return missing, anyFound
}

// unreadEndpoints gives what some webhooks intercept of the resources that discovery could not read, and has
// never seen. Nothing says what their kinds are, so each policy that can match their groups may want them.
func unreadEndpoints(live []webhook, catalog *kube.Catalog) (unread []narrow.Endpoint) {
	const anyScope = engine.ScopeNamespaced | engine.ScopeNamespaces | engine.ScopeCluster
	for _, hook := range live {
		for _, r := range hook.Rules {
			if len(r.APIGroups) != 1 || len(r.APIVersions) != 1 || !slices.Contains(catalog.FailedGroups, r.APIGroups[0]) {
				continue
			}
			for _, resource := range r.Resources {
				for _, operation := range r.Operations {
					e := narrow.Endpoint{Group: r.APIGroups[0], Version: r.APIVersions[0], Resource: resource, Operation: operation, Scopes: anyScope}
					if formsOf(e, catalog) == nil && !slices.Contains(unread, e) {
						unread = append(unread, e)
					}
				}
			}
		}
	}
	slices.SortStableFunc(unread, func(a, b narrow.Endpoint) int { return version.CompareKubeAwareVersionStrings(b.Version, a.Version) })
	return unread
}
