package registration

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/cluster/registration/narrow"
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
func splitByVersion(intercepted map[narrow.Endpoint]bool, catalog *kube.Catalog, unread []narrow.Endpoint) map[string]endpoints {
	e, named := endpoints{}, map[narrow.Endpoint][]endpoint{}
	for each := range intercepted {
		e[endpointOf(each)] = true
		named[each.Unversioned()] = append(named[each.Unversioned()], endpointOf(each))
	}
	split := map[string]endpoints{"": {}}
	for key, all := range named {
		var forms []kube.Resource
		if len(all) > 1 {
			forms = slices.Concat(formsOf(key, catalog), unreadFormsOf(key, unread))
		}
		if len(forms) == 0 || (len(forms) == 1 && !slices.Contains(catalog.FailedGroups, forms[0].Group)) {
			for _, each := range all {
				split[""][each] = true
			}
			continue
		}
		var preferred []string
		for _, form := range forms {
			split[""][endpoint{form.Group, "*", key.Resource, key.Operation}] = true
			target := endpoint{form.Group, form.Version, key.Resource, key.Operation}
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

// formsOf lists the groups and versions in which a resource is served, the most preferred first.
func formsOf(key narrow.Endpoint, catalog *kube.Catalog) (forms []kube.Resource) {
	resource, _, _ := strings.Cut(key.Resource, "/")
	for i := range catalog.Served {
		if served := &catalog.Served[i]; served.Name == resource && narrow.StorageGroup(served.Group) == narrow.StorageGroup(key.Group) {
			forms = append(forms, served.Resource)
		}
	}
	return forms
}

// unreadFormsOf is [formsOf] for a resource that is known only from the webhooks' rules.
func unreadFormsOf(key narrow.Endpoint, unread []narrow.Endpoint) (forms []kube.Resource) {
	for _, e := range unread {
		if e.Unversioned() == key && e.Version != "*" {
			forms = append(forms, kube.Resource{Group: e.Group, Version: e.Version})
		}
	}
	return forms
}
