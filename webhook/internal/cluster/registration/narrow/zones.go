package narrow

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/stile-policy/stile/engine"
)

// maxTenantClaims is the most that one namespace's webhooks tell apart.
const maxTenantClaims = 32

// zone is some namespaces, or the objects that are in none, and all that is claimed there.
type zone struct {
	names values
	// isWanted chooses the endpoints.
	isWanted func(engine.Scopes) bool
	tenants  []Tenants
	// leastTimeout is for tenants that share. What each gets then follows from its own policies alone.
	leastTimeout int
}

// isOfTenants reports whether only namespaces with a policy of their own are in z.
func (z zone) isOfTenants() bool { return !z.names.isComplement }

func isNamespaced(scopes engine.Scopes) bool { return scopes&engine.ScopeNamespaced != 0 }

// zones gives the namespaces without a tenant first.
func (in *Input) zones() []zone {
	tenants := slices.Clone(in.Tenants)
	for i := range tenants {
		tenants[i].Claims = bounded(tenants[i].Claims)
	}
	everywhere := zone{names: anyValue, isWanted: func(engine.Scopes) bool { return true }}
	if !in.Detail.Names {
		everywhere.tenants = tenants
		return []zone{everywhere}
	}
	zones := slices.DeleteFunc(in.tenantZones(tenants), in.isServedByClusterPolicies)
	if len(zones) == 0 {
		return []zone{everywhere}
	}
	var taken []values
	for _, z := range zones {
		taken = append(taken, z.names)
	}
	others := zone{names: unionOf(taken).not(), isWanted: isNamespaced}
	// A namespaceSelector would take a tenant's Namespace for something inside it.
	outside := zone{names: anyValue, isWanted: func(scopes engine.Scopes) bool { return !isNamespaced(scopes) }}
	return slices.Concat([]zone{others}, zones, []zone{outside})
}

// tenantZones gives the largest groups of tenants a zone each. The rest share one for each timeout.
func (in *Input) tenantZones(tenants []Tenants) (zones []zone) {
	slices.SortStableFunc(tenants, func(a, b Tenants) int { return len(b.Namespaces) - len(a.Namespaces) })
	own := min(len(tenants), in.Detail.Zones)
	for i := range own {
		zones = append(zones, zone{names: oneOf(tenants[i].Namespaces), isWanted: isNamespaced, tenants: tenants[i : i+1]})
	}
	for _, sharing := range groupBy(tenants[own:], longestTimeout) {
		var names []string
		for _, t := range sharing {
			names = append(names, t.Namespaces...)
		}
		zones = append(zones, zone{names: oneOf(names), isWanted: isNamespaced, tenants: sharing, leastTimeout: longestTimeout(sharing[0])})
	}
	return zones
}

func longestTimeout(t Tenants) int {
	return slices.MaxFunc(t.Claims, func(a, b Claim) int { return cmp.Compare(a.TimeoutSeconds, b.TimeoutSeconds) }).TimeoutSeconds
}

// isServedByClusterPolicies reports whether the zone's tenants ask for nothing that they would not get anyway.
func (in *Input) isServedByClusterPolicies(z zone) bool {
	withTenants := in.hooksOf(z, in.Detail.Hooks)
	z.tenants, z.leastTimeout = nil, 0
	return reflect.DeepEqual(withTenants, in.hooksOf(z, in.Detail.Hooks))
}

// bounded keeps only the kinds and operations of a tenant that has very many different claims.
func bounded(claims []Claim) (plain []Claim) {
	if len(claims) <= maxTenantClaims {
		return claims
	}
	type use struct {
		ruleType   engine.RuleType
		onlyAudits bool
	}
	for _, group := range groupBy(claims, func(c Claim) use { return use{c.Triggers[0].Type, c.OnlyAudits} }) {
		claim := Claim{&engine.Selection{Scopes: engine.ScopeNamespaced, OnlyAudits: group[0].OnlyAudits}, longestTimeout(Tenants{Claims: group})}
		seen := map[engine.Trigger]bool{}
		for _, each := range group {
			for _, trigger := range each.Triggers {
				if !seen[trigger] {
					seen[trigger] = true
					claim.Triggers = append(claim.Triggers, trigger)
				}
			}
		}
		plain = append(plain, claim)
	}
	return plain
}
