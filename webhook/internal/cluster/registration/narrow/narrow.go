// Package narrow divides the requests that some policies can match among as few webhooks as it can. It
// knows nothing of the policies but their [engine.Selection]s, and each webhook is taken to run them all.
//
// It works in three steps:
//
//  1. zones.go divides the namespaces. Those without a policy of their own are one zone, which only cluster policies shape.
//  2. In each zone, hooks.go finds the terms of each endpoint, and lanes.go divides those among webhooks.
//  3. The endpoints whose webhooks came out alike share them.
package narrow

import (
	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Endpoint is one operation on one resource or subresource.
type Endpoint struct {
	Group, Version, Resource, Operation string
	// Scopes has one member, or all if the resource's API is down.
	Scopes engine.Scopes
}

const eventsGroup = "events.k8s.io"

// StorageGroup is the same for groups that serve the same objects.
func StorageGroup(group string) string {
	if group == eventsGroup {
		return ""
	}
	return group
}

// groups are all those through which a request for the endpoint can come.
func (e Endpoint) groups() []string {
	if e.Resource == "events" && StorageGroup(e.Group) == "" {
		return []string{"", eventsGroup}
	}
	return []string{e.Group}
}

// Unversioned stands for all the endpoints that the API server takes for the same.
func (e Endpoint) Unversioned() Endpoint {
	return Endpoint{Group: StorageGroup(e.Group), Resource: e.Resource, Operation: e.Operation, Scopes: e.Scopes}
}

// Claim is a selection of one policy.
type Claim struct {
	*engine.Selection
	TimeoutSeconds int
}

// Tenants are namespaces whose own policies have the same claims.
type Tenants struct {
	Namespaces []string
	Claims     []Claim
}

// Input is the policies that can share a webhook, and the cluster.
type Input struct {
	Cluster []Claim
	Tenants []Tenants
	// Endpoints gives those that a trigger may name, and Excluded those that it is sure to, without their versions.
	Endpoints, Excluded func(engine.Trigger) []Endpoint
	// FilteredIn are namespaces in which no policy is to see an object, though it may see a subresource.
	FilteredIn []string
	IsMutation bool
	// FailsOpen is set if no webhook is to block.
	FailsOpen bool
	// HasObjectSelector is set if the settings have one. It must not be joined with the policies',
	// since the one may hold for the old object and the other for the new.
	HasObjectSelector bool
	Detail            Detail
}

// Detail bounds the size of the result.
type Detail struct {
	// Zones is the most groups of tenants that get webhooks of their own. The others share, and conditions tell them apart.
	Zones int
	// TenantHooks is the most webhooks of a zone of tenants, and Hooks of any other. Past it, conditions tell the endpoints apart.
	TenantHooks, Hooks int
	// Conditions, Labels and Names say what a webhook may test.
	Conditions, Labels, Names bool
}

// Details go from the one that sends the fewest requests, to one whose size does not grow with the policies.
// The tenants' own webhooks give way first, so that they widen nobody else's.
var Details = []Detail{
	{Zones: 16, TenantHooks: 16, Hooks: 16, Conditions: true, Labels: true, Names: true},
	{Zones: 2, TenantHooks: 8, Hooks: 16, Conditions: true, Labels: true, Names: true},
	{TenantHooks: 2, Hooks: 16, Conditions: true, Labels: true, Names: true},
	{TenantHooks: 2, Hooks: 8, Conditions: true, Labels: true, Names: true},
	{TenantHooks: 2, Hooks: 2, Conditions: true, Labels: true, Names: true},
	{TenantHooks: 2, Hooks: 2, Labels: true, Names: true},
	{TenantHooks: 2, Hooks: 2, Names: true},
	{Hooks: 2},
}

// Hook is what one webhook intercepts.
type Hook struct {
	Endpoints map[Endpoint]bool
	// OnlyNamespaced is set if it must leave alone the objects that are in no namespace, which every namespaceSelector selects.
	OnlyNamespaced                    bool
	NamespaceSelector, ObjectSelector []kube.Requirement
	// Condition is "" if the rest is enough.
	Condition      string
	TimeoutSeconds int
	// OnlyAudits is set if it must fail open, though the policies do not.
	OnlyAudits bool
	// LeavesWork is set if a request that sets work off is sure to come by another webhook too.
	LeavesWork bool
}

// Hooks gives webhooks that intercept every request of every claim. For a mutation, no request comes by two.
func (in *Input) Hooks() (hooks []Hook) {
	for _, z := range in.zones() {
		most := in.Detail.Hooks
		if z.isOfTenants() {
			most = in.Detail.TenantHooks
		}
		hooks = append(hooks, in.hooksOf(z, most)...)
	}
	return hooks
}
