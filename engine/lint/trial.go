package lint

import (
	"context"
	"iter"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

// trial tries the findings of one policy on the engine.
type trial struct {
	*linter
	*runner
	// real is the policy as it is written.
	real *engine.Set
}

// tryFindings gives an example to each finding that the engine confirms, and drops those that it refutes.
func tryFindings(ctx context.Context, l *linter) {
	if !slices.ContainsFunc(l.findings, func(f Finding) bool { return f.claim.theory != noTheory }) {
		return
	}
	size := len(l.doc.Value.String())
	if size > maxTriedBytes {
		return
	}
	t := trial{linter: l, runner: &runner{ctx: ctx, size: size, work: maxPolicyWork, runs: maxRunsForFinding}}
	if t.real = t.compile(l.doc.Value); t.real == nil {
		return
	}
	var kept []Finding
	for _, f := range l.findings {
		t.runs, t.runner.rule = maxRunsForFinding, l.ruleAt(f.Pointer)
		if t.isSpent() || t.try(&f) {
			kept = append(kept, f)
		}
	}
	l.findings = kept
}

// try is false if the finding is refuted.
func (t *trial) try(f *Finding) (stands bool) {
	if t.skipsExamples && !f.canBeRefuted() && !t.isForAnotherKind(*f) {
		return true
	}
	rule := ruleOf(t.doc.Value, f.Pointer)
	switch f.claim.theory {
	case noTheory:
	case meantAllContainers:
		return t.tryContainers(f, rule)
	case meantOnce:
		return !t.settles(rule)
	case meantElsewhere:
		f.Example = t.tryHome(&f.claim, rule)
	case meantToBeInstalled:
		f.Example = t.tryRefused(rule)
	default:
		return t.tryMend(f)
	}
	return true
}

// canBeRefuted is false if a trial can only find an example.
func (f *Finding) canBeRefuted() bool {
	switch f.claim.theory {
	case meantAllContainers, meantOnce, meantKind:
		return true
	case meantNoConditions, meantNoItem:
		return f.ID == neverFails.id
	default:
		return false
	}
}

// requests yields what to try a rule on, the plainest first. It stops when the limits are reached.
func (t *trial) requests(rule value.Value, c *claim) iter.Seq2[*scene, value.Value] {
	return func(yield func(*scene, value.Value) bool) {
		words := vocabularyOf(c.at.Value, rule)
		scenes := t.scenes(rule, c.with)
		offer := func(s *scene, body value.Value) bool { return !t.isSpent() && yield(s, s.object(body)) }
		for i := range scenes {
			s := &scenes[i]
			passing := sampleOfRule(rule, s.is, toPass)
			failing := sampleOfRule(rule, s.is, toFail)
			s.old = pruned(s.object(passing), s.is)
			for _, body := range []value.Value{value.EmptyObject, focused(passing, s.is, nil), focused(failing, s.is, nil)} {
				if !offer(s, body) {
					return
				}
			}
		}
		for i := range scenes {
			for body := range variations(&scenes[i], words, c) {
				if !offer(&scenes[i], body) {
					return
				}
			}
		}
	}
}

// variations yields the scene's passing object with other values: in the claim's field, then in all that the rule mentions.
func variations(s *scene, words *vocabulary, c *claim) iter.Seq[value.Value] {
	return func(yield func(value.Value) bool) {
		is, _ := c.owner.field(c.field)
		for _, place := range words.places(s.is, c.owner) {
			base := focused(s.old, s.is, place)
			for _, v := range words.values(c.field, is) {
				if !yield(put(base, extend(place, instance(c.field)), v)) {
					return
				}
			}
		}
		for _, constant := range words.constants {
			if s.is == nil || !yield(merged(s.old, words.filled("", s.is, constant))) {
				return
			}
		}
	}
}

// shown makes an example of an object on which the real policy gave result, if it does so for what an API server keeps of it.
func (t *trial) shown(s *scene, object value.Value, result, meant outcome) *Example {
	// A rule that writes the time or random text differs even from itself.
	if meant.status == engine.StatusError || t.run(t.real, s, object) != result {
		return nil
	}
	object = pruned(object, s.is)
	if stored := t.run(t.real, s, object); !stored.isKnown || stored.status != result.status {
		return nil
	}
	return t.example(s, object, result.status, meant.status)
}

// tryMend looks for a request that the policy treats otherwise once it is mended.
func (t *trial) tryMend(f *Finding) (stands bool) {
	c := &f.claim
	if c.theory == meantWildcard {
		c.with = asWildcard(c.at.Value.Str())
	}
	policy := c.mended(t.doc.Value)
	isAboutPattern := f.ID == neverFails.id && (c.theory == meantNoConditions || c.theory == meantNoItem)
	if isAboutPattern && t.canFail(ruleOf(t.doc.Value, f.Pointer)) {
		return false
	}
	mended := t.compile(policy)
	if mended == nil {
		return true
	}
	isAboutMatch := f.ID == unknownKind.id || f.ID == neverMatches.id
	wasMatched := false
	for s, object := range t.requests(ruleOf(policy, f.Pointer), c) {
		result, meant := t.run(t.real, s, object), t.run(mended, s, object)
		if result.differs(meant) {
			if example := t.shown(s, object, result, meant); example != nil {
				f.Example = example
				return true
			}
		}
		// That the rule should have run is shown too, though a failure would show it better.
		isMissed := (result.status == "" && meant.status != "") || (result.status == engine.StatusSkip && meant.status == engine.StatusPass)
		if isAboutMatch && isMissed && f.Example == nil {
			f.Example = t.shown(s, object, result, meant)
		}
		wasMatched = wasMatched || (s.kind == c.kind && result.status != "")
	}
	// An old version beside the current one is there for old clusters.
	isSpare := c.theory == meantKind && c.at.Key() != "kind" && wasMatched
	return f.Example != nil || !isSpare
}

// canFail reports whether a rule fails an object that has every field which it mentions.
func (t *trial) canFail(rule value.Value) bool {
	words := vocabularyOf(rule)
	for _, s := range t.scenes(rule, "") {
		if s.is == nil || t.isSpent() {
			continue
		}
		passing := sampleOfRule(rule, s.is, toPass)
		object := pruned(s.object(merged(words.filled("", s.is, "example"), passing)), s.is)
		if t.run(t.real, &s, object).status == engine.StatusFail {
			return true
		}
	}
	return false
}

// tryRefused looks for a request that a rule would fail, if a cluster accepted its policy.
func (t *trial) tryRefused(rule value.Value) *Example {
	for s, object := range t.requests(rule, &claim{}) {
		object = pruned(object, s.is)
		if result := t.run(t.real, s, object); result.isKnown && result.status == engine.StatusFail {
			return t.example(s, object, "", result.status)
		}
	}
	return nil
}

// settles reports whether a mutation leaves alone what it has made.
func (t *trial) settles(rule value.Value) bool {
	for s, object := range t.requests(rule, &claim{}) {
		made, err := value.Parse([]byte(t.run(t.real, s, object).output))
		if err != nil {
			continue
		}
		update := *s
		update.operation, update.old = engine.Update, made
		again := t.run(t.real, &update, made)
		return again.admits() && again.output == ""
	}
	return false
}
