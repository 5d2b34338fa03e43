package eval

import (
	"slices"
	"unicode/utf8"

	"github.com/stile-policy/stile/engine/internal/data/jsonpointer"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/rule/pattern"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

const (
	// maxViolations bounds the violations of one request.
	maxViolations = 10 * pattern.MaxMismatches
	// maxShown bounds the bytes of a value in a violation.
	maxShown = 200
	// maxSearched bounds the values that one request visits to find its elements.
	maxSearched = 1 << 20
	hidden      = "(hidden)"
)

// wantsViolations is false if nobody will read the rule's, so that its first failure can end it.
func (e *Evaluator) wantsViolations() bool {
	return !e.options.IsTerse || e.policy.MayEnforce(e.rule)
}

func (e *Evaluator) addViolation(v verdict.Violation) {
	if len(e.Verdict.Violations) < maxViolations {
		e.Verdict.Violations = append(e.Verdict.Violations, v)
	}
}

func (e *Evaluator) addMismatchViolations(at focus, hasVariables bool) {
	base, located := e.view.Pointer(), true
	if at.isElement {
		base, located = e.locate(at.value)
	}
	for i := range e.checker.Mismatches {
		mismatch := &e.checker.Mismatches[i]
		v := verdict.Violation{Found: e.show(mismatch.Found), Expected: shorten(&e.arena, mismatch.Expected())}
		if located {
			v.Path = e.arena.Concat(base, mismatch.Path)
		}
		if hasVariables && e.hidesValues() {
			v.Expected = hidden
		}
		e.addViolation(v)
	}
}

// addConditionViolations records the deny conditions that held.
func (e *Evaluator) addConditionViolations() {
	for i := range e.conditions {
		c := &e.conditions[i]
		if !c.Holds {
			continue
		}
		found, words, wanted := c.AsViolation()
		v := verdict.Violation{Path: e.pathOf(c.Condition.Subject), Found: e.show(found), Expected: hidden}
		if !e.hidesValues() || !c.Condition.ComparesVariables() {
			v.Expected = e.arena.Concat(words, e.encode(wanted))
		}
		e.addViolation(v)
	}
}

// pathOf turns a variable's path into a JSON Pointer into the object, or "".
func (e *Evaluator) pathOf(variable []string) string {
	var base string
	switch {
	case len(variable) > 2 && variable[0] == "request" && variable[1] == "object":
		variable = variable[2:]
		if variable[0] == "spec" || variable[0] == "metadata" {
			base = e.view.Pointer()
		}
	case len(variable) > 0 && variable[0] == "element":
		var located bool
		base, located = e.locate(e.elementVariable(""))
		if !located {
			return ""
		}
		variable = variable[1:]
	default:
		base, _ = e.locate(e.elementVariable(""))
		return base
	}
	buf := append(e.arena.Scratch(), base...)
	for _, key := range variable {
		buf = jsonpointer.AppendToken(buf, key)
	}
	return e.arena.Keep(buf)
}

// locate finds an element in the object by its identity, which selections and
// projections keep. A computed element is not found, nor is any past maxSearched.
func (e *Evaluator) locate(element value.Value) (pointer string, ok bool) {
	if element.Len() == 0 && element.Str() == "" {
		return "", false
	}
	known := &e.located
	if !value.Same(known.object, e.subject.Object) {
		*known = locatedElements{object: e.subject.Object}
	}
	if i := slices.Index(known.elements[:], element); i >= 0 {
		return known.pointers[i], true
	}
	pointer, ok = e.search(e.subject.Object, element)
	if ok {
		known.elements[known.next], known.pointers[known.next] = element, pointer
		known.next = (known.next + 1) % len(known.elements)
	}
	return pointer, ok
}

// locatedElements are the last few that were found in an object. Rule after rule fails on the same containers.
type locatedElements struct {
	object   value.Value
	elements [4]value.Value
	pointers [4]string
	next     int
}

// search goes backwards, since spec comes after the bulk of metadata.
func (e *Evaluator) search(within, wanted value.Value) (pointer string, ok bool) {
	if value.Same(within, wanted) {
		return "", true
	}
	if e.searched > maxSearched {
		return "", false
	}
	e.searched += within.Len()
	for i, item := range slices.Backward(within.Items()) {
		if rest, ok := e.search(item, wanted); ok {
			index, _ := e.arena.Int(int64(i)).Text()
			return e.arena.Concat("/", index, rest), true
		}
	}
	for _, member := range slices.Backward(within.Members()) {
		if rest, ok := e.search(member.Value, wanted); ok {
			return e.arena.Keep(append(jsonpointer.AppendToken(e.arena.Scratch(), member.Key), rest...)), true
		}
	}
	return "", false
}

// show renders a value that was found in the object.
func (e *Evaluator) show(found value.Value) string {
	switch {
	case !found.Exists():
		return ""
	case e.hidesValues():
		return hidden
	}
	return e.encode(found)
}

func (e *Evaluator) encode(v value.Value) string {
	const worthEncoding = 16 * maxShown
	switch {
	case v.Kind() == value.String:
		v = value.OfString(shorten(&e.arena, v.Str()))
	case v.IsContainer() && value.Weight(v, worthEncoding) > worthEncoding:
		return e.arena.Concat("a large ", v.Kind().String())
	}
	return shorten(&e.arena, e.arena.Keep(value.AppendJSON(e.arena.Scratch(), v)))
}

func shorten(arena *value.Arena, text string) string {
	if len(text) <= maxShown {
		return text
	}
	end := maxShown
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return arena.Concat(text[:end], "…")
}
