package narrow

import (
	"fmt"
	"slices"
)

// The terms of one endpoint go by one webhook where they can. Two things call for more:
//
//   - What only audits needs a webhook that fails open, where nothing that blocks has the request anyway.
//   - A webhook has one namespaceSelector, which cannot say "tier is prod, or pci is true".
//
// Each of these webhooks runs all the policies, so a later one leaves out what an earlier one has.
// But it must not do that by a namespace's labels, if it blocks. The API server reads them anew for
// each webhook, so a request could slip between "tier is prod" and "tier is not prod". There both are called.

// maxSelectors is the most namespaceSelectors that one endpoint gets for what blocks, and again for what audits.
const maxSelectors = 4

// lane is one of an endpoint's webhooks.
type lane struct {
	term
	// leavesWork is set if another lane has the requests that set work off, and this one may be called for them too.
	leavesWork bool
}

// lanesOf divides an endpoint's terms. A mutation has one lane, since it must not run twice.
func lanesOf(terms []term, isMutation bool) (lanes []lane) {
	blocking := slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return !t.blocks })
	auditing := slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return t.blocks })
	if isMutation {
		return []lane{{term: covering(simplified(terms))}}
	}
	for _, t := range slices.Concat(bySelector(simplified(blocking)), bySelector(simplified(auditing))) {
		for i := 0; i < len(lanes) && !t.isNever(); i++ {
			t.filter = without(t, lanes[i].filter)
		}
		if !t.isNever() {
			lanes = append(lanes, lane{t, len(lanes) > 0 && lanes[0].setsWorkOff})
		}
	}
	return lanes
}

// bySelector gives a term for each namespaceSelector, or fewer and wider ones if those are too many.
// All that set work off are in the first. One that needs no labels comes next, since the others can leave it out.
func bySelector(terms []term) (covers []term) {
	byValues := func(t term) string { return fmt.Sprint(t.namespaceLabels()) }
	byKeys := func(t term) string { return fmt.Sprint(t.namespaceLabels().keys()) }
	together := func(term) string { return "" }
	var groups [][]term
	for _, keyOf := range []func(term) string{byValues, byKeys, together} {
		groups = groupBy(terms, keyOf)
		if len(groups) <= maxSelectors {
			break
		}
	}
	var working []term
	for _, group := range groups {
		if joined(filter{}, group).setsWorkOff {
			working = append(working, group...)
		} else {
			covers = append(covers, covering(group))
		}
	}
	slices.SortStableFunc(covers, func(a, b term) int { return len(a.namespaceLabels()) - len(b.namespaceLabels()) })
	if working != nil {
		covers = slices.Insert(covers, 0, covering(working))
	}
	return covers
}

var never = filter{namespaces: selector{NameLabel: {}}}

// without leaves out of a term what an earlier lane lets through, as far as a webhook can say that.
func without(t term, earlier filter) filter {
	rest := earlier.beyond(t.filter)
	if rest.isAlways() {
		return never
	}
	if len(rest.namespaces) == 1 && len(rest.objects)+len(rest.conditions) == 0 {
		key := rest.namespaces.keys()[0]
		others := t.namespaces.get(key).and(rest.namespaces[key].not())
		if others.fitsSelector() && (key == NameLabel || !t.blocks) {
			t.namespaces = t.namespaces.with(key, others)
			return t.filter
		}
	}
	if len(rest.namespaceLabels()) > 0 {
		return t.filter
	}
	return t.where("!(" + allOf(rest.asConditions()) + ")")
}
