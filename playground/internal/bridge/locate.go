package bridge

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"github.com/stile-policy/stile/engine"
)

// policySource finds the places of results in a policy's text.
type policySource struct {
	doc    engine.Document
	tree   any
	places map[string]place
}

func (s *policySource) place(pointer string) place {
	at, known := s.places[pointer]
	if !known {
		if s.places == nil {
			s.places = map[string]place{}
		}
		at = placeOf(s.doc.Position(pointer))
		s.places[pointer] = at
	}
	return at
}

// writtenRule is a rule as its author wrote it. Of a policy without named rules it is the spec.
type writtenRule struct {
	pointer string
	tree    any
	// template is where a controller keeps its Pod, if the rule ran on one.
	template []string
}

func (s *policySource) rule(name string) writtenRule {
	if s.tree == nil {
		s.tree = decode(s.doc.JSON())
	}
	rules, _ := member(s.tree, "spec", "rules").([]any)
	const longestName = 63
	for _, form := range []struct {
		prefix   string
		template []string
	}{
		{"", nil},
		{"autogen-", []string{"spec", "template"}},
		{"autogen-cronjob-", []string{"spec", "jobTemplate", "spec", "template"}},
	} {
		for i, rule := range rules {
			if full := form.prefix + textAt(rule, "name"); full == name || len(name) == longestName && form.prefix != "" && strings.HasPrefix(full, name) {
				return writtenRule{"/spec/rules/" + strconv.Itoa(i), rule, form.template}
			}
		}
	}
	return writtenRule{pointer: "/spec"}
}

// locate returns the pointer of the part of the rule that a violation breaks.
func (r writtenRule) locate(v engine.Violation) string {
	path := strings.Split(strings.TrimSuffix(v.Path, "/"), "/")[1:]
	if n := len(r.template); len(path) >= n && slices.Equal(path[:n], r.template) {
		path = path[n:]
	}
	search := patternSearch{expected: v.Expected, best: r.pointer}
	search.check(member(r.tree, "validate"), r.pointer+"/validate", path, false)
	return search.best
}

// patternSearch keeps the place that accounts for most of a violation's path.
type patternSearch struct {
	expected string
	best     string
	score    int
}

func (s *patternSearch) offer(pointer string, score int) {
	if score > s.score {
		s.best, s.score = pointer, score
	}
}

// check searches a validate block, or an entry of its foreach.
func (s *patternSearch) check(block any, pointer string, path []string, inLoop bool) {
	if member(block, "podSecurity") != nil {
		s.offer(pointer+"/podSecurity", 1)
	}
	if member(block, "deny") != nil {
		s.offer(pointer+"/deny"+onlyCondition(member(block, "deny")), 1)
	}
	alternatives, _ := member(block, "anyPattern").([]any)
	for start := range len(path) + 1 {
		// In a loop, a pattern describes an element, somewhere along the path.
		if start > 0 && !inLoop {
			break
		}
		if pattern := member(block, "pattern"); pattern != nil {
			s.walk(pattern, pointer+"/pattern", path[start:], 1)
		}
		for i, pattern := range alternatives {
			s.walk(pattern, pointer+"/anyPattern/"+strconv.Itoa(i), path[start:], 1)
		}
	}
	loops, _ := member(block, "foreach").([]any)
	for i, loop := range loops {
		s.check(loop, pointer+"/foreach/"+strconv.Itoa(i), path, true)
	}
}

// onlyCondition points at a deny block's condition if it has just one, or else at all of them.
func onlyCondition(deny any) string {
	conditions, pointer := member(deny, "conditions"), "/conditions"
	if groups, ok := conditions.(map[string]any); ok && len(groups) == 1 {
		for key, group := range groups {
			conditions, pointer = group, pointer+"/"+key
		}
	}
	if list, _ := conditions.([]any); len(list) == 1 {
		pointer += "/0"
	}
	return pointer
}

func (s *patternSearch) walk(pattern any, pointer string, path []string, score int) {
	const perStep = 2
	if len(path) == 0 {
		if text, ok := pattern.(string); ok && strings.Contains(s.expected, text) {
			score++ // Of alternatives that name one field, this is the one that was reported.
		}
		s.offer(pointer, score)
		return
	}
	s.offer(pointer, score)
	switch pattern := pattern.(type) {
	case []any:
		for i, item := range pattern {
			s.walk(item, pointer+"/"+strconv.Itoa(i), path[1:], score+perStep)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(pattern)) {
			if step := jsonpointer.Escape(key); keyCovers(step, path[0]) {
				s.walk(pattern[key], pointer+"/"+step, path[1:], score+perStep)
			}
		}
	}
}

// keyCovers reports whether a pattern's key, which may have an anchor or a wildcard, names a field. Both are steps of a JSON Pointer.
func keyCovers(key, field string) bool {
	if open := strings.IndexByte(key, '('); (open == 0 || open == 1) && strings.HasSuffix(key, ")") {
		key = key[open+1 : len(key)-1]
	}
	if first := strings.IndexAny(key, "*?"); first >= 0 {
		return strings.HasPrefix(field, key[:first]) && strings.HasSuffix(field, key[strings.LastIndexAny(key, "*?")+1:])
	}
	return key == field
}
