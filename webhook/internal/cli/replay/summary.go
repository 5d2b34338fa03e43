package replay

import (
	"cmp"
	"maps"
	"slices"
	"sync"
)

const (
	maxGroups   = 10_000
	maxBadLines = 100
	maxCosts    = 10
	// Names longer than any that Kubernetes allows are cut.
	maxNameBytes = 512
	others       = "(others)"
)

// summary is what the judges share.
type summary struct {
	mu sync.Mutex
	Report
	policies, namespaces, users groups
	examples                    map[Change][]Difference
	maxExamples                 int
	costs                       map[ruleKey]cost
}

type groups map[string]Counts

func (g groups) count(name string, change Change) {
	if name = name[:min(len(name), maxNameBytes)]; g[name] == nil && len(g) >= maxGroups {
		name = others
	}
	if g[name] == nil {
		g[name] = Counts{}
	}
	g[name][change]++
}

func (g groups) sorted() []Group {
	all := []Group{}
	for name, counts := range g {
		all = append(all, Group{name, counts})
	}
	slices.SortFunc(all, func(a, b Group) int { return cmp.Or(b.Changes.sum()-a.Changes.sum(), cmp.Compare(a.Name, b.Name)) })
	return all
}

func newSummary(examples int) *summary {
	s := &summary{policies: groups{}, namespaces: groups{}, users: groups{}, examples: map[Change][]Difference{}, maxExamples: examples, costs: map[ruleKey]cost{}}
	s.Report = Report{Version: 1, Omitted: map[string]int{}, BadLines: []BadLine{}, Changes: Counts{}, Examples: []Difference{}, Costs: []Cost{}}
	for _, change := range Changes {
		s.Changes[change] = 0
	}
	return s
}

// keepFirst keeps the earliest, so that the outcome does not depend on how the work was shared.
func keepFirst[T interface{ compare(Place) int }](kept []T, next T, at Place, most int) []T {
	i, _ := slices.BinarySearchFunc(kept, at, T.compare)
	if i >= most {
		return kept
	}
	kept = slices.Insert(kept, i, next)
	return kept[:min(len(kept), most)]
}

func (s *summary) bad(at Place, cause string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Bad, s.BadLines = s.Bad+1, keepFirst(s.BadLines, BadLine{at, cause}, at, maxBadLines)
}

func (s *summary) differs(d Difference) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Changes[d.Change]++
	for _, policy := range d.Policies {
		s.policies.count(policy, d.Change)
	}
	s.namespaces.count(d.Namespace, d.Change)
	s.users.count(d.User, d.Change)
	s.examples[d.Change] = keepFirst(s.examples[d.Change], d, d.Place, s.maxExamples)
}

// absorb takes what a judge has counted for itself.
func (s *summary) absorb(j *judge) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Requests, s.Unanswered = s.Requests+j.requests, s.Unanswered+j.unanswered
	for why, count := range j.omitted {
		s.Omitted[string(why)] += count
	}
	for key, c := range j.costs {
		s.costs[key] = cost{s.costs[key].runs + c.runs, s.costs[key].total + c.total}
	}
}

func (s *summary) report() Report {
	r := s.Report
	r.ByPolicy, r.ByNamespace, r.ByUser = s.policies.sorted(), s.namespaces.sorted(), s.users.sorted()
	for _, change := range Changes {
		r.Examples = append(r.Examples, s.examples[change]...)
	}
	total := 0.0
	for _, c := range s.costs {
		total += c.total.Seconds()
	}
	keys := slices.SortedFunc(maps.Keys(s.costs), func(a, b ruleKey) int { return cmp.Compare(s.costs[b].total, s.costs[a].total) })
	for _, key := range keys[:min(len(keys), maxCosts)] {
		if c := s.costs[key]; c.total > 0 {
			r.Costs = append(r.Costs, Cost{key.policy.ID().String(), key.rule, c.runs, 1e6 * c.total.Seconds() / float64(c.runs), c.total.Seconds() / total})
		}
	}
	return r
}
