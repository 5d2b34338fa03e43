package registration

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// The API server converts an object for a webhook only if the webhook does not
// name the version that was sent. So a policy that names v2 would keep v2 objects
// from being converted for a policy on the same webhook that names v1.
//
// Where policies differ like that, the main webhook takes every version as it was
// sent, and each version that is named gets a webhook that converts to it. There
// the engine runs only the rules that no other of these webhooks serves.

// splitByVersion gives what the main webhook intercepts under "", and what each
// other does under its conversion: its version, then those that are preferred to it, with dots between.
func (e endpoints) splitByVersion(catalog *kube.Catalog) map[string]endpoints {
	named := map[endpoint][]endpoint{}
	for each := range e {
		key := endpoint{group: storageGroup(each.group), resource: each.resource, operation: each.operation}
		named[key] = append(named[key], each)
	}
	split := map[string]endpoints{"": {}}
	for key, all := range named {
		var forms []kube.Resource
		if len(all) > 1 {
			forms = formsOf(key, catalog)
		}
		if len(forms) < 2 {
			for _, each := range all {
				split[""][each] = true
			}
			continue
		}
		var preferred []string
		for _, form := range forms {
			split[""][endpoint{form.Group, "*", key.resource, key.operation}] = true
			target := endpoint{form.Group, form.Version, key.resource, key.operation}
			conversion := strings.Join(slices.Concat([]string{form.Version}, preferred), ".")
			switch {
			case forms[0].Group != forms[len(forms)-1].Group:
				// Events have one version in each of two groups, so even a wildcard for the version needs converting.
				conversion = strings.ReplaceAll(form.Group+"-"+form.Version, ".", "-")
				conversion = strings.TrimPrefix(conversion, "-")
			case !e[target]:
				continue
			}
			if split[conversion] == nil {
				split[conversion] = endpoints{}
			}
			split[conversion][target] = true
			preferred = append(preferred, form.Version)
		}
	}
	return split
}

// storageGroup is the same for groups that serve the same objects.
func storageGroup(group string) string {
	if group == "events.k8s.io" {
		return ""
	}
	return group
}

// formsOf lists the groups and versions in which a resource is served, the most preferred first.
func formsOf(key endpoint, catalog *kube.Catalog) (forms []kube.Resource) {
	resource, _, _ := strings.Cut(key.resource, "/")
	for i := range catalog.Served {
		if served := &catalog.Served[i]; served.Name == resource && storageGroup(served.Group) == key.group {
			forms = append(forms, served.Resource)
		}
	}
	return forms
}
