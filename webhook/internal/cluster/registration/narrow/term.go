package narrow

import (
	"fmt"
	"slices"
)

// term is a filter, and what the requests that it lets through need of their webhook.
type term struct {
	filter
	// blocks is set if they are to be refused while Stile is down.
	blocks bool
	// setsWorkOff is set if Stile must hear of each by just one webhook.
	setsWorkOff    bool
	timeoutSeconds int
}

// joined gives a term with another filter, and the needs of all the terms.
func joined(f filter, terms []term) term {
	t := term{filter: f}
	for _, each := range terms {
		t.blocks = t.blocks || each.blocks
		t.setsWorkOff = t.setsWorkOff || each.setsWorkOff
		t.timeoutSeconds = max(t.timeoutSeconds, each.timeoutSeconds)
	}
	return t
}

// covering gives one term for several.
func covering(terms []term) term {
	filters := make([]filter, len(terms))
	for i, t := range terms {
		filters[i] = t.filter
	}
	return joined(coverOf(filters), terms)
}

// groupBy keeps the order in which the groups, and the items of each, first come.
func groupBy[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		i, isKnown := index[key]
		if !isKnown {
			i = len(groups)
			index[key] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// simplified gives fewer terms that let the same requests through.
func simplified(terms []term) []term {
	if slices.ContainsFunc(terms, func(t term) bool { return t.isAlways() }) {
		return []term{joined(filter{}, terms)}
	}
	const mostKeys = 8
	namespaces := func(f *filter) *selector { return &f.namespaces }
	objects := func(f *filter) *selector { return &f.objects }
	for _, part := range []func(*filter) *selector{namespaces, objects} {
		for _, key := range commonestKeys(terms, part, mostKeys) {
			terms = mergedOn(terms, part, key)
		}
	}
	return withoutImplied(terms)
}

// commonestKeys gives the labels that the most terms test.
func commonestKeys(terms []term, part func(*filter) *selector, most int) []string {
	var keys []string
	for i := range terms {
		keys = append(keys, part(&terms[i].filter).keys()...)
	}
	groups := groupBy(keys, func(key string) string { return key })
	slices.SortStableFunc(groups, func(a, b []string) int { return len(b) - len(a) })
	keys = nil
	for _, group := range groups[:min(len(groups), most)] {
		keys = append(keys, group[0])
	}
	return keys
}

// mergedOn makes one term of those that differ only in one label, as "team is a" and "team is b" do.
func mergedOn(terms []term, part func(*filter) *selector, key string) (merged []term) {
	with := func(f filter, set values) filter {
		*part(&f) = part(&f).with(key, set)
		return f
	}
	for _, group := range groupBy(terms, func(t term) string { return fmt.Sprint(with(t.filter, anyValue)) }) {
		sets := make([]values, len(group))
		for i := range group {
			sets[i] = part(&group[i].filter).get(key)
		}
		if union := unionOf(sets); union.fitsSelector() {
			group = []term{joined(with(group[0].filter, union), group)}
		}
		merged = append(merged, group...)
	}
	return merged
}

// withoutImplied folds each term into one that lets all its requests through.
func withoutImplied(terms []term) (kept []term) {
	const mostToCompare = 128
	if len(terms) > mostToCompare {
		return terms
	}
	for _, t := range terms {
		i := slices.IndexFunc(kept, func(wider term) bool { return wider.beyond(t.filter).isAlways() })
		if i >= 0 {
			kept[i] = joined(kept[i].filter, []term{kept[i], t})
			continue
		}
		kept = slices.DeleteFunc(kept, func(narrower term) bool {
			isImplied := t.beyond(narrower.filter).isAlways()
			if isImplied {
				t = joined(t.filter, []term{t, narrower})
			}
			return isImplied
		})
		kept = append(kept, t)
	}
	return kept
}
