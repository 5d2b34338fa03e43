//go:build e2e

package differential

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// vocabulary is what a policy speaks of, so that changes land where it looks.
type vocabulary struct {
	words    map[string]bool
	literals []any
	// values and members are by the key that they were found under, in the
	// policy's patterns and in its test resources.
	values  map[string][]any
	members map[string][]member
}

type member struct {
	key   string
	value any
}

var (
	word       = regexp.MustCompile(`[\w-]+`)
	quoted     = regexp.MustCompile("'([^']*)'|\"([^\"]*)\"")
	anchored   = regexp.MustCompile(`^[=X^<+]?\((.*)\)$`)
	comparison = regexp.MustCompile(`^(!|[<>]=?)`)
	wildcards  = strings.NewReplacer("*", "x", "?", "y")
)

func newVocabulary(s *subject) *vocabulary {
	v := &vocabulary{words: map[string]bool{}, values: map[string][]any{}, members: map[string][]member{}}
	for _, spec := range s.specs {
		v.readPolicy("", spec.(object)["rules"])
	}
	for _, seed := range s.seeds {
		for _, p := range places(seed) {
			v.note(p)
		}
	}
	return v
}

func (v *vocabulary) note(p place) {
	if key, isMember := p.step.(string); isMember {
		v.values[key] = append(v.values[key], p.get())
		v.members[p.owner] = append(v.members[p.owner], member{key, p.get()})
	}
}

func (v *vocabulary) readPolicy(key string, node any) {
	switch n := node.(type) {
	case object:
		if key == "pattern" || key == "anyPattern" || key == "patchStrategicMerge" {
			for _, p := range places(example(n).(object)) {
				v.note(p)
			}
		}
		for _, key := range sortedKeys(n) {
			if key != "message" && key != "kinds" && key != "operator" && key != "operations" {
				v.noteWords(key)
				v.readPolicy(key, n[key])
			}
		}
	case []any:
		for _, item := range n {
			v.readPolicy(key, item)
		}
	case string:
		v.noteWords(n)
		for _, match := range quoted.FindAllStringSubmatch(n, -1) {
			// Kyverno evaluates a variable in a resource, for ever if it names itself.
			if literal := match[1] + match[2]; !strings.Contains(literal, "{{") {
				v.literals = append(v.literals, literal)
			}
		}
		if key != "name" && key != "list" && key != "jmesPath" && !strings.Contains(n, "{{") && !strings.Contains(n, "\n") {
			for alternative := range strings.SplitSeq(n, "|") {
				v.literals = append(v.literals, example(alternative))
			}
		}
	case float64, bool:
		v.literals = append(v.literals, n)
	}
}

func (v *vocabulary) noteWords(text string) {
	for _, w := range word.FindAllString(text, -1) {
		v.words[w] = true
	}
}

// mentions reports whether the policy has every word of a key.
func (v *vocabulary) mentions(key string) bool {
	return !slices.ContainsFunc(word.FindAllString(key, -1), func(w string) bool { return !v.words[w] })
}

// example turns a pattern into a value on or near its edge.
func example(pattern any) any {
	switch p := pattern.(type) {
	case object:
		plain := object{}
		for _, key := range sortedKeys(p) {
			if !strings.Contains(key, "{{") {
				plain[wildcards.Replace(anchored.ReplaceAllString(key, "$1"))] = example(p[key])
			}
		}
		return plain
	case []any:
		items := make([]any, len(p))
		for i, item := range p {
			items[i] = example(item)
		}
		return items
	case string:
		if strings.Contains(p, "{{") {
			return "x"
		}
		first, _, _ := strings.Cut(strings.ReplaceAll(p, "&", "|"), "|")
		if first = strings.TrimSpace(first); first == "true" || first == "false" {
			return first == "true"
		}
		return wildcards.Replace(comparison.ReplaceAllString(first, ""))
	}
	return pattern
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// place is one member or item somewhere in an object.
type place struct {
	owner  string // the key above the holder
	key    string // the nearest key: its own, or its list's
	step   any    // a key or an index
	depth  int
	path   []string
	holder any
	get    func() any
	set    func(any)
	drop   func()
}

// places lists every place of an object, in a fixed order.
func places(root object) (all []place) {
	var visit func(at place)
	visit = func(at place) {
		switch holder := at.get().(type) {
		case object:
			for _, key := range sortedKeys(holder) {
				p := place{
					at.key, key, key, at.depth + 1, append(slices.Clip(at.path), key), holder,
					func() any { return holder[key] }, func(v any) { holder[key] = v }, func() { delete(holder, key) },
				}
				all = append(all, p)
				visit(p)
			}
		case []any:
			for i := range holder {
				p := place{
					at.key, at.key, i, at.depth + 1, append(slices.Clip(at.path), strconv.Itoa(i)), holder,
					func() any { return holder[i] }, func(v any) { holder[i] = v }, func() { at.set(slices.Delete(holder, i, i+1)) },
				}
				all = append(all, p)
				visit(p)
			}
		}
	}
	visit(place{get: func() any { return root }})
	return all
}
