package narrow

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// claimed is what is claimed of one endpoint, in any of its versions.
type claimed struct {
	versions map[Endpoint]bool
	// terms are places in the zone's list.
	terms []int
}

// survey is the claims of one zone, by endpoint.
type survey struct {
	*Input
	zone
	terms      []term
	byEndpoint map[Endpoint]*claimed
}

func (in *Input) surveyOf(z zone) *survey {
	s := &survey{Input: in, zone: z, byEndpoint: map[Endpoint]*claimed{}}
	for _, claim := range in.Cluster {
		s.add(claim, anyValue)
	}
	for _, tenants := range z.tenants {
		names := anyValue
		if len(z.tenants) > 1 {
			names = oneOf(tenants.Namespaces)
		}
		for _, claim := range tenants.Claims {
			s.add(claim, names)
		}
	}
	return s
}

// fit is all of an endpoint that a claim's filter depends on.
type fit struct{ isNamespaced, isSubresource, hasLabels bool }

func fitOf(e Endpoint) fit {
	_, subresource, isSubresource := strings.Cut(e.Resource, "/")
	// The API server lets nothing without metadata through an objectSelector, not even one that asks for a label's absence.
	hasLabels := !isSubresource || subresource == "status" || subresource == "ephemeralcontainers"
	return fit{e.Scopes == engine.ScopeNamespaced, isSubresource, hasLabels}
}

func (s *survey) add(claim Claim, names values) {
	excluded := map[Endpoint]bool{}
	for _, trigger := range claim.Except {
		for _, e := range s.Excluded(trigger) {
			excluded[e] = true
		}
	}
	places := map[fit]int{}
	for _, trigger := range claim.Triggers {
		for _, e := range s.Endpoints(trigger) {
			if e.Scopes&claim.Scopes == 0 || !s.isWanted(e.Scopes) || excluded[e.Unversioned()] {
				continue
			}
			place, isKnown := places[fitOf(e)]
			if !isKnown {
				place = s.place(s.termOf(claim, names, fitOf(e)))
				places[fitOf(e)] = place
			}
			if place >= 0 {
				s.claim(e, place)
			}
		}
	}
}

// place adds a term to the list. It gives -1 for one that has no request in the zone.
func (s *survey) place(t term) int {
	names := t.namespaces.get(NameLabel)
	if t.isNever() || (!names.isComplement && names.and(s.names).isEmpty()) {
		return -1
	}
	s.terms = append(s.terms, t)
	return len(s.terms) - 1
}

func (s *survey) claim(e Endpoint, place int) {
	c := s.byEndpoint[e.Unversioned()]
	if c == nil {
		c = &claimed{versions: map[Endpoint]bool{}}
		s.byEndpoint[e.Unversioned()] = c
	}
	c.versions[e] = true
	if len(c.terms) == 0 || c.terms[len(c.terms)-1] != place {
		c.terms = append(c.terms, place)
	}
}

func (s *survey) termOf(claim Claim, names values, of fit) term {
	f := filter{namespaces: selectorOf(claim.NamespaceLabels), conditions: claim.Conditions}.inNamespaces(names)
	if of.isNamespaced && !of.isSubresource {
		f = f.inNamespaces(oneOf(s.FilteredIn).not())
	}
	if of.hasLabels {
		f.objects = selectorOf(claim.ObjectLabels)
	}
	if !s.Detail.Conditions || len(allOf(f.conditions)) > maxConditionBytes {
		f.conditions = nil
	}
	if !s.Detail.Labels {
		f.namespaces, f.objects = selector{}.with(NameLabel, f.namespaces.get(NameLabel)), nil
	}
	if !s.Detail.Names {
		f.namespaces = f.namespaceLabels()
	}
	ruleType := claim.Triggers[0].Type
	return term{
		filter: f, blocks: !claim.OnlyAudits || s.FailsOpen, timeoutSeconds: max(claim.TimeoutSeconds, s.leastTimeout),
		setsWorkOff: ruleType != engine.RuleValidate && ruleType != engine.RuleMutate,
	}
}

// endpoints are in an order that depends on nothing else.
func (s *survey) endpoints() []Endpoint {
	return slices.SortedFunc(maps.Keys(s.byEndpoint), compareEndpoints)
}

func compareEndpoints(a, b Endpoint) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Scopes, b.Scopes))
}

// isAmong writes the condition that a request is for one of some endpoints.
func isAmong(endpoints map[Endpoint]bool) string {
	var names []string
	for e := range endpoints {
		// A condition sees the group that was asked for, not the one that the request is converted to.
		for _, group := range e.groups() {
			names = append(names, e.Operation+" "+group+"/"+e.Resource)
		}
	}
	const name = `request.operation + " " + request.resource.group + "/" + request.resource.resource + ` +
		`(has(request.subResource) ? "/" + request.subResource : "")`
	return name + " in " + listOf(oneOf(names).list)
}
