package lint

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// tryHome looks for a value that the rule heeds where it is written, and overlooks where objects have it.
func (t *trial) tryHome(c *claim, rule value.Value) *Example {
	if c.isWritten {
		return t.tryWritten(c, rule)
	}
	words := vocabularyOf(c.at.Value, rule)
	for _, s := range t.scenes(rule, "") {
		if t.isSpent() {
			break
		}
		// Building an object costs as much as running it.
		t.work -= t.size
		passing := s.object(sampleOfRule(rule, s.is, toPass))
		s.old = pruned(passing, s.is)
		for _, place := range words.places(s.is, c.owner) {
			home := homeOf(c, s.is, place)
			if home == nil {
				continue
			}
			if example := t.tryMove(&s, words, focused(passing, s.is, place), extend(place, c.field), home); example != nil {
				return example
			}
		}
	}
	return nil
}

// homeOf returns the path of the field that is read at place, or nil.
func homeOf(c *claim, root shapes, place []string) []string {
	for depth := len(place); depth >= 0; depth-- {
		if slices.ContainsFunc(root.at(place[:depth]), func(s shape) bool { return slices.Contains(c.home, s) }) {
			steps := strings.Fields(strings.NewReplacer(".", " ", "[]", " "+firstItem).Replace(c.homePath))
			return slices.Concat(place[:depth], steps, []string{c.field})
		}
	}
	return nil
}

func (t *trial) tryMove(s *scene, words *vocabulary, passing value.Value, written, home []string) *Example {
	values := append([]value.Value{get(passing, written)}, words.values(home[len(home)-1], s.is.at(home))...)
	without := s.object(put(passing, written, value.Value{}))
	usual := t.run(t.real, s, without)
	for _, v := range values {
		if !v.Exists() || !s.is.at(home).mayBe(v.Kind()) || t.isSpent() {
			continue
		}
		moved := s.object(put(without, home, v))
		meant, result := t.run(t.real, s, put(without, written, get(moved, home))), t.run(t.real, s, moved)
		// What a mutation writes has the moved value in it, so only the statuses tell.
		if meant.isKnown && meant.status != usual.status && result.status == usual.status && meant.differs(result) {
			if example := t.shown(s, moved, result, meant); example != nil {
				return example
			}
		}
	}
	return nil
}

// tryWritten looks for a request on which the rule does write the field.
func (t *trial) tryWritten(c *claim, rule value.Value) *Example {
	key := string(value.AppendString(nil, c.field)) + ":"
	for s, object := range t.requests(rule, &claim{}) {
		object = pruned(object, s.is)
		result := t.run(t.real, s, object)
		if result.isKnown && strings.Contains(result.output, key) && !strings.Contains(object.String(), key) {
			return t.example(s, object, result.status, result.status)
		}
	}
	return nil
}
