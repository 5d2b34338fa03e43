package registration

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// endpoint is one operation on one resource or subresource.
type endpoint struct {
	group, version, resource, operation string
}

// endpoints is what one webhook intercepts.
type endpoints map[endpoint]bool

// isChatter tells what a wildcard must leave alone: the reviews that sit in
// front of other calls, and the objects that the control plane writes all the time.
func isChatter(served *kube.Served) bool {
	switch served.Group {
	case "authorization.k8s.io", "authentication.k8s.io", "coordination.k8s.io", "events.k8s.io":
		return true
	}
	return served.Group == "" && served.Name == "events"
}

var verbs = map[engine.Operation]string{engine.Create: "create", engine.Update: "update", engine.Delete: "delete"}

// add adds what a trigger stands for, and reports whether the cluster has its kind.
func (e endpoints) add(trigger engine.Trigger, catalog *kube.Catalog, wanted func(served *kube.Served, resource string) bool) (found bool) {
	isWildcard := kindmatch.IsWildcard(trigger)
	for i := range catalog.Served {
		served := &catalog.Served[i]
		if !kindmatch.Glob(trigger.Group, served.Group) || !kindmatch.Glob(trigger.Version, served.Version) || (isWildcard && isChatter(served)) {
			continue
		}
		version := served.Version
		if trigger.Version == "*" {
			version = "*"
		}
		for _, resource := range resourcesOf(trigger, served) {
			if found = true; resource != "" && wanted(served, resource) {
				e[endpoint{served.Group, version, resource, string(trigger.Operation)}] = true
			}
		}
	}
	return found
}

// resourcesOf lists what a trigger names of one served resource. An empty name
// is the resource itself, when the trigger's operation cannot happen to it.
func resourcesOf(trigger engine.Trigger, served *kube.Served) (resources []string) {
	isKind := kindmatch.Glob(trigger.Kind, served.Kind) || kindmatch.Glob(trigger.Resource, served.Name)
	if isKind && kindmatch.Glob(trigger.Subresource, "") {
		resources = []string{""}
		if slices.Contains(served.Verbs, verbs[trigger.Operation]) {
			resources[0] = served.Name
		}
	}
	for _, sub := range served.Subresources {
		named := isKind && trigger.Subresource != "" && kindmatch.Glob(trigger.Subresource, sub.Name)
		byOwnKind := trigger.Resource == "" && trigger.Subresource == "" && trigger.Kind == sub.Kind && sub.Kind != served.Kind
		// A Pod rule also guards the way to add a container to a running Pod.
		ephemeral := isKind && trigger.Resource == "" && trigger.Subresource == "" && served.Group == "" && sub.Name == "ephemeralcontainers" && trigger.Operation == engine.Update
		if named || byOwnKind || ephemeral {
			resources = append(resources, served.Name+"/"+sub.Name)
		}
	}
	return resources
}

// keepFailed carries over what a webhook intercepts in the groups that
// discovery could not read, since their kinds may still be wanted.
func (e endpoints) keepFailed(live []rule, failedGroups []string) {
	for _, r := range live {
		if len(r.APIGroups) != 1 || len(r.APIVersions) != 1 || !slices.Contains(failedGroups, r.APIGroups[0]) {
			continue
		}
		for _, resource := range r.Resources {
			for _, operation := range r.Operations {
				e[endpoint{r.APIGroups[0], r.APIVersions[0], resource, operation}] = true
			}
		}
	}
}

// rules groups the endpoints into few rules, in an order that depends on nothing else.
func (e endpoints) rules() []rule {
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
		rules = append(rules, rule{strings.Fields(key.operation), []string{key.group}, []string{key.version}, resources[key], "*"})
	}
	return rules
}

// missingKinds names the kinds of the triggers that the cluster does not serve.
func missingKinds(triggers []engine.Trigger, catalog *kube.Catalog) (missing []string, anyFound bool) {
	for _, trigger := range triggers {
		name := strings.TrimLeft(path.Join(trigger.Group, trigger.Version, trigger.Kind+trigger.Resource, trigger.Subresource), "*/")
		if (endpoints{}).add(trigger, catalog, func(*kube.Served, string) bool { return false }) {
			anyFound = true
		} else if !slices.Contains(missing, name) {
			missing = append(missing, name)
		}
	}
	return missing, anyFound
}
