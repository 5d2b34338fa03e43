package lint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// vocabulary is the names and the constants that a rule mentions. It lets a
// trial build objects for an expression in any language without solving it.
type vocabulary struct {
	names map[string]bool
	// keys has the names that are read from each name, which for a map are its keys.
	keys map[string][]string
	// constants are the values to try.
	constants []string
}

const (
	maxConstants = 24
	// A filled object has at most maxFilled values, and a search for places visits as many.
	maxFilled = 200
	maxDepth  = 12
)

var (
	wordPattern = regexp.MustCompile(`\w+`)
	namePattern = regexp.MustCompile(`"[^"\s]*"|'[^'\s]*'|\w+`)
)

// notRead are the fields of a policy that say nothing of what an object has.
var notRead = strings.Fields("match exclude matchConstraints message messageExpression operator failureAction validationActions")

// vocabularyOf takes its first constants from the first of the parts.
func vocabularyOf(parts ...value.Value) *vocabulary {
	v := &vocabulary{names: map[string]bool{}, keys: map[string][]string{}, constants: []string{"example", "0", "true", "false"}}
	for _, part := range parts {
		v.read(part, "")
	}
	return v
}

func (v *vocabulary) read(part value.Value, owner string) {
	for _, item := range part.Items() {
		v.read(item, owner)
	}
	for _, member := range part.Members() {
		_, key := cursor.ParseAnchor(member.Key)
		// A rule's own name is no value that it compares.
		isRuleName := key == "name" && part.Get("match").Exists()
		if !isRuleName && !slices.Contains(notRead, key) {
			v.addName(owner, key)
			v.read(member.Value, key)
		}
	}
	text, isScalar := part.Text()
	if !isScalar {
		return
	}
	isCode := strings.Contains(text, "{{") || slices.Contains([]string{"expression", "list", "jmesPath", "patchesJson6902"}, owner)
	if isCode {
		v.readCode(text)
	} else {
		v.addConstants(passing(text), failing(text))
	}
}

func (v *vocabulary) readCode(text string) {
	last, end := "", 0
	for _, span := range namePattern.FindAllStringIndex(text, -1) {
		token := text[span[0]:span[1]]
		name := strings.Trim(token, `"'`)
		isRead := slices.Contains([]string{".", ".?", "[", "[?"}, text[end:span[0]]) && !strings.HasPrefix(text[span[1]:], "(")
		if !isRead {
			last = ""
		}
		v.addName(last, name)
		if numberOf(name).Exists() {
			v.addConstants(name, passing(">"+name))
		} else if name != token && !isRead {
			v.addConstants(name)
		}
		last, end = name, span[1]
	}
	for _, word := range wordPattern.FindAllString(text, -1) {
		v.names[word] = true
	}
}

func (v *vocabulary) addName(owner, name string) {
	const mostKeys = 4
	v.names[name] = true
	if keys := v.keys[owner]; len(keys) < mostKeys && !slices.Contains(keys, name) {
		v.keys[owner] = append(keys, name)
	}
}

func (v *vocabulary) addConstants(texts ...string) {
	const longest = 100
	for _, text := range texts {
		if len(v.constants) < maxConstants && len(text) <= longest && !slices.Contains(v.constants, text) {
			v.constants = append(v.constants, text)
		}
	}
}

// values are the different ones that the constants give a field.
func (v *vocabulary) values(name string, is shapes) (values []value.Value) {
	for _, constant := range v.constants {
		filled := v.filled(name, is, constant)
		if !slices.ContainsFunc(values, func(other value.Value) bool { return value.Equal(other, filled) }) {
			values = append(values, filled)
		}
	}
	return values
}

// filled is a value of the field name that has all the fields which the rule mentions, each set to constant.
func (v *vocabulary) filled(name string, is shapes, constant string) value.Value {
	left := maxFilled
	var fill func(name string, is shapes, depth int) value.Value
	fill = func(name string, is shapes, depth int) value.Value {
		left--
		switch {
		case left < 0 || depth > maxDepth:
			return value.Value{}
		case is != nil && is.mayBe(value.Array):
			return listOf(fill(name, is.item(), depth+1))
		case is == nil || !is.mayBe(value.Object):
			return scalarOf(constant, is)
		}
		keys := v.fieldsOf(name, is)
		if len(keys) == 0 && depth > 0 {
			keys = someText(is) // To JMESPath, an empty object is false.
		}
		var members []value.Member
		for _, key := range keys {
			inner, _ := is.field(key)
			member := fill(key, inner, depth+1)
			// Where Kubernetes' own schema has no type, it takes a quantity or a port.
			if inner == nil && is[0].builtin != "" && strings.IndexAny(constant, "0123456789") != 0 {
				member = numberOf("1")
			}
			members = append(members, value.Member{Key: instance(key), Value: member})
		}
		return objectOf(members)
	}
	return fill(name, is, 0)
}

func (v *vocabulary) fieldsOf(name string, is shapes) []string {
	fields := is.fieldNames()
	if fields == nil {
		return v.keys[name]
	}
	return slices.DeleteFunc(fields, func(field string) bool { return !v.names[field] })
}

// someText names the first field of a struct that is a string, if there is one.
func someText(is shapes) []string {
	for _, key := range is.fieldNames() {
		if inner, _ := is.field(key); inner.mayBe(value.String) {
			return []string{key}
		}
	}
	return nil
}

// places returns the paths from root to the objects of owner's type, by the fields that the rule mentions.
func (v *vocabulary) places(root, owner shapes) (found [][]string) {
	const most = 4
	left := maxFilled
	var visit func(path []string, is shapes)
	visit = func(path []string, is shapes) {
		left--
		if is == nil || left < 0 || len(path) > maxDepth || len(found) == most {
			return
		}
		if slices.ContainsFunc(is, func(s shape) bool { return slices.Contains(owner, s) }) {
			found = append(found, path)
		}
		if is.mayBe(value.Array) {
			visit(extend(path, firstItem), is.item())
		}
		for _, key := range v.fieldsOf("", is) {
			if inner, _ := is.field(key); is.fieldNames() != nil {
				visit(extend(path, key), inner)
			}
		}
	}
	visit(nil, root)
	return found
}
