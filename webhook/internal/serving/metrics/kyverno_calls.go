package metrics

import (
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/serving/tally"
)

var (
	clientQueries = counterFamily("kyverno_client_queries_total", "Calls to the API server about objects.", "operation", "client_type", "resource_kind")

	cleanups  = newDeletionFamilies("cleanup", "policy_type", "policy_name", "resource_kind", "deletion_propagation")
	deletings = newDeletionFamilies("deleting", "policy_type", "policy_name", "resource", "deletion_propagation")
	expiries  = newDeletionFamilies("ttl", "resource_group", "resource_version", "resource_resource")
)

type deletionFamilies struct{ deleted, failed *family }

func newDeletionFamilies(controller string, labels ...string) deletionFamilies {
	prefix := "kyverno_" + controller + "_controller_"
	return deletionFamilies{
		counterFamily(prefix+"deletedobjects_total", "Objects that were deleted.", labels...),
		counterFamily(prefix+"errors_total", "Deletions that failed.", labels...),
	}
}

func (f deletionFamilies) after(err error) *family {
	if err != nil {
		return f.failed
	}
	return f.deleted
}

const maxClusterCallSeries, maxTenantCallSeries = 500, 20

// callCounts has the series of calls to the API server, which are too rare for their labels' cost to matter.
type callCounts struct {
	mu     sync.Mutex
	counts map[series]float64
	taken  map[callRoom]int
}

type callRoom struct {
	family    *family
	isTenants bool
}

// count counts own, or folded if there is no room for it.
func (c *callCounts) count(own, folded series, isTenants bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts, c.taken = map[series]float64{}, map[callRoom]int{}
	}
	room, most := callRoom{own.family, isTenants}, maxClusterCallSeries
	if isTenants {
		most = maxTenantCallSeries
	}
	switch {
	case c.counts[own] > 0:
	case c.taken[room] < most:
		c.taken[room]++
	default:
		own = folded
	}
	c.counts[own]++
}

func (c *callCounts) addTo(p *page) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for s, count := range c.counts {
		p.add(s, count)
	}
}

// CleanedUp counts a policy's try at deleting an object. m may be nil.
func (m *Metrics) CleanedUp(policy engine.PolicyID, served *kube.Served, propagation string, err error) {
	if m == nil {
		return
	}
	f, what := cleanups.after(err), served.Kind
	if policy.Group != "kyverno.io" {
		f, what = deletings.after(err), served.Name
	}
	m.calls.count(f.series(policy.Kind, policy.Name, what, propagation), f.series(policy.Kind, tally.Other, tally.Other, ""), policy.Namespace != "")
}

// Expired counts a try at deleting an object whose time to live is up. m may be nil.
func (m *Metrics) Expired(resource kube.Resource, err error) {
	if m == nil {
		return
	}
	f := expiries.after(err)
	m.calls.count(f.series(resource.Group, resource.Version, resource.Name), f.series(tally.Other, tally.Other, tally.Other), false)
}

// Queried counts a call to the API server, if it is about objects. catalog, which may be nil, gives their kind.
func (m *Metrics) Queried(method string, target *url.URL, catalog *kube.Catalog) {
	group, rest := splitAPIPath(target.Path)
	if len(rest) == 0 {
		return
	}
	kind := tally.Other
	for i := 0; catalog != nil && i < len(catalog.Served) && kind == tally.Other; i++ {
		if served := &catalog.Served[i]; served.Name == rest[0] && served.Group == group {
			kind = served.Kind
		}
	}
	operation := operationOf(method, rest, target.Query().Has("watch"))
	m.calls.count(clientQueries.series(operation, "dynamic", kind), clientQueries.series(operation, "dynamic", tally.Other), false)
}

// splitAPIPath gives the resource, the name and the subresource, or as many as the path has.
func splitAPIPath(path string) (group string, rest []string) {
	// A proxy may put a prefix before the API's paths.
	for rest = strings.Split(strings.Trim(path, "/"), "/"); len(rest) > 0 && rest[0] != "api" && rest[0] != "apis"; {
		rest = rest[1:]
	}
	switch {
	case len(rest) > 2 && rest[0] == "api":
		rest = rest[2:]
	case len(rest) > 3:
		group, rest = rest[1], rest[3:]
	default:
		return "", nil
	}
	if len(rest) > 2 && rest[0] == "namespaces" && rest[2] != "status" && rest[2] != "finalize" {
		rest = rest[2:]
	}
	return group, rest
}

func operationOf(method string, rest []string, watches bool) string {
	isNamed := len(rest) > 1
	switch method {
	case http.MethodPost:
		return "create"
	case http.MethodPut:
		return either(len(rest) > 2 && rest[2] == "status", "update_status", "update")
	case http.MethodPatch:
		return "patch"
	case http.MethodDelete:
		return either(isNamed, "delete", "delete_collection")
	}
	return either(watches, "watch", either(isNamed, "get", "list"))
}
