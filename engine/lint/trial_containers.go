package lint

import (
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

// tryContainers looks for a container that the policy refuses beside a good one, and tries it in the lists that it seems to miss.
func (t *trial) tryContainers(f *Finding, rule value.Value) (stands bool) {
	words := vocabularyOf(rule)
	for _, s := range t.scenes(rule, "") {
		places := words.places(s.is, f.claim.owner)
		if len(places) == 0 || s.operation == engine.Delete || t.isSpent() {
			continue
		}
		spec := places[0]
		good, bad := t.goodAndBad(&s, words, rule, spec)
		if !good.Exists() || !bad.Exists() {
			continue
		}
		s.old = good
		containers := extend(spec, "containers")
		beside := t.run(t.real, &s, put(good, containers, listOf(first(get(good, containers)), bad)))
		if beside.admits() {
			return false // The rule is about some container, and not about each.
		}
		missed := slices.DeleteFunc(slices.Clone(f.claim.lists), func(list string) bool { return t.refuses(f, s, extend(spec, list), bad) })
		found := missing(f.claim.with, missed)
		f.Message, f.Suggestion = found.reason, found.fix
		return len(missed) > 0
	}
	return true
}

// goodAndBad returns an object that the rule admits, and a container that makes it fail.
func (t *trial) goodAndBad(s *scene, words *vocabulary, rule value.Value, spec []string) (good, bad value.Value) {
	container := extend(spec, "containers", firstItem)
	passing := focused(sampleOfRule(rule, s.is, toPass), s.is, nil)
	samples := listOf(get(passing, container), get(sampleOfRule(rule, s.is, toFail), container), value.EmptyObject)
	for _, candidate := range slices.Concat(samples.Items(), words.values("", s.is.at(container))) {
		object := pruned(s.object(put(passing, container, candidate)), s.is)
		switch result := t.run(t.real, s, object); {
		case result.admits() && !good.Exists():
			good = object
		case result.isKnown && result.status == engine.StatusFail && !bad.Exists():
			bad = get(object, container)
		}
		if good.Exists() && bad.Exists() {
			break
		}
	}
	return good, bad
}

// refuses reports whether any rule of the policy objects to a container in the list. If none does, that is f's example.
func (t *trial) refuses(f *Finding, s scene, list []string, container value.Value) bool {
	if list[len(list)-1] == "ephemeralContainers" {
		s.operation, s.subresource = engine.Update, "ephemeralcontainers"
	}
	object := put(s.old, list, listOf(put(container, []string{"name"}, value.OfString("extra"))))
	own := t.runner.rule
	t.runner.rule = ""
	// Another rule may object to the good object too, which then says nothing of the container.
	before := t.run(t.real, &s, s.old)
	if !before.admits() {
		t.runner.rule = own
	}
	result := t.run(t.real, &s, object)
	if result.admits() {
		f.Example = t.example(&s, object, result.status, engine.StatusFail)
	}
	t.runner.rule = own
	return result.isKnown && result.status == engine.StatusFail
}
