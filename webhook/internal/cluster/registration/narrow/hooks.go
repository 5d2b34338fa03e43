package narrow

import (
	"fmt"
	"maps"
	"slices"
)

// draft is a lane, and the endpoints that have it.
type draft struct {
	lane
	endpoints map[Endpoint]bool
}

func (in *Input) hooksOf(z zone, most int) (hooks []Hook) {
	drafts := in.surveyOf(z).drafts()
	sameSelector := func(d draft) string {
		return fmt.Sprint(d.blocks, d.leavesWork, d.timeoutSeconds, d.namespaceLabels())
	}
	sameFailure := func(d draft) string { return fmt.Sprint(d.blocks) }
	for _, keyOf := range []func(draft) string{sameSelector, sameFailure} {
		if len(drafts) > most {
			drafts = merged(drafts, keyOf)
		}
	}
	// The first has the plain name, which most denials then show.
	slices.SortStableFunc(drafts, func(a, b draft) int { return len(b.endpoints) - len(a.endpoints) })
	for _, d := range drafts {
		d.filter = d.inNamespaces(z.names)
		if !d.isNever() {
			hooks = append(hooks, in.hookOf(d, z))
		}
	}
	return hooks
}

// drafts gives the lanes of all the endpoints, each distinct lane once.
func (s *survey) drafts() (drafts []draft) {
	var each []draft
	for _, alike := range groupBy(s.endpoints(), func(e Endpoint) string { return fmt.Sprint(s.byEndpoint[e].terms) }) {
		var terms []term
		for _, place := range s.byEndpoint[alike[0]].terms {
			terms = append(terms, s.terms[place])
		}
		versions := map[Endpoint]bool{}
		for _, e := range alike {
			maps.Copy(versions, s.byEndpoint[e].versions)
		}
		for _, l := range lanesOf(terms, s.IsMutation) {
			each = append(each, draft{l, versions})
		}
	}
	for _, alike := range groupBy(each, func(d draft) string { return fmt.Sprint(d.filter, d.blocks, d.leavesWork, d.timeoutSeconds) }) {
		drafts = append(drafts, draft{alike[0].lane, endpointsOf(alike)})
	}
	return drafts
}

func endpointsOf(drafts []draft) map[Endpoint]bool {
	endpoints := map[Endpoint]bool{}
	for _, d := range drafts {
		maps.Copy(endpoints, d.endpoints)
	}
	return endpoints
}

// merged makes one draft of those with the same key. A condition keeps each one's filter to its own endpoints.
func merged(drafts []draft, keyOf func(draft) string) (fewer []draft) {
	for _, group := range groupBy(drafts, keyOf) {
		if len(group) == 1 {
			fewer = append(fewer, group[0])
			continue
		}
		var terms []term
		leavesWork := false
		for _, d := range group {
			d.filter = d.where(isAmong(d.endpoints))
			terms = append(terms, d.term)
			leavesWork = leavesWork || d.leavesWork
		}
		// Work goes by a lane that blocks. If one of those here does not leave it to another, this one may have to take it.
		takesWork := group[0].blocks && slices.ContainsFunc(group, func(d draft) bool { return !d.leavesWork })
		fewer = append(fewer, draft{lane{covering(terms), leavesWork && !takesWork}, endpointsOf(group)})
	}
	return fewer
}

func (in *Input) hookOf(d draft, z zone) Hook {
	if in.HasObjectSelector {
		d.conditions = filter{objects: d.objects, conditions: d.conditions}.asConditions()
		d.objects = nil
	}
	condition := allOf(d.conditions)
	if !in.Detail.Conditions || len(condition) > 2*maxConditionBytes {
		condition = ""
	}
	return Hook{
		Endpoints: d.endpoints, OnlyNamespaced: z.isOfTenants(),
		NamespaceSelector: d.namespaces.requirements(), ObjectSelector: d.objects.requirements(), Condition: condition,
		TimeoutSeconds: d.timeoutSeconds, OnlyAudits: !d.blocks, LeavesWork: d.leavesWork,
	}
}
