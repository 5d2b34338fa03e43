package prefilter

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
)

// This file writes CEL for the API server. Each field is read as an optional, since an absent one would be an error.

// metadata is that of the object or, on a DELETE, the old one.
const metadata = "(object == null ? oldObject : object).?metadata"

// AllOf joins conditions, none of which has an || outside brackets. Neither has the result.
func AllOf(conditions []string) string { return strings.Join(conditions, " && ") }

// AnyOf is [AllOf] for "or".
func AnyOf(conditions []string) string {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return "(" + strings.Join(conditions, " || ") + ")"
}

// List writes texts as a literal.
func List(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// HoldsFor writes the test of a label's value, which an expression gives as an optional.
func (l Label) HoldsFor(optional string) string {
	test := optional + ".hasValue()"
	if l.Values != nil {
		test += " && " + optional + ".value() in " + List(l.Values)
	}
	if l.Operator == "NotIn" || l.Operator == "DoesNotExist" {
		return "!(" + test + ")"
	}
	return test
}

// AsConditions writes the tests of the labels of the object or, on a DELETE, the old one.
func AsConditions(labels []Label) (conditions []string) {
	for _, label := range labels {
		conditions = append(conditions, label.HoldsFor(metadata+".?labels[?"+strconv.Quote(label.Key)+"]"))
	}
	return conditions
}

// matchesAny writes the test of a text against patterns, of which there is at least one.
func matchesAny(text string, patterns []string) string {
	var tests []string
	if exact := slices.DeleteFunc(slices.Clone(patterns), wildcard.Has); len(exact) > 0 {
		tests = append(tests, text+" in "+List(exact))
	}
	var expressions []string
	for _, pattern := range patterns {
		if wildcard.Has(pattern) {
			expressions = append(expressions, strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)))
		}
	}
	if expressions != nil {
		tests = append(tests, text+".matches("+strconv.Quote("(?s)^(?:"+strings.Join(expressions, "|")+")$")+")")
	}
	return AnyOf(tests)
}

// InNamespaces lets through the objects whose namespace matches one of the patterns. A Namespace lives in none.
func (c Circumstances) InNamespaces(patterns []string) Filter {
	switch {
	case c.Scope != Namespaced || c.Namespace != "" || slices.Contains(patterns, "*"):
		return If(wildcard.MatchAny(patterns, c.Namespace))
	case slices.ContainsFunc(patterns, wildcard.Has):
		return Where(matchesAny(`request.?namespace.orValue("")`, patterns))
	}
	return Filter{NamespaceLabels: []Label{{NameLabel, "In", patterns}}}
}

// OfObject keeps a filter that reads the object, unless another webhook may yet change that.
func (c Circumstances) OfObject(f Filter) Filter {
	if c.ObjectMayChange && !f.IsAlways() {
		return Unknown
	}
	return f
}

// Named lets through the objects whose name matches one of the patterns. The name is
// the object's, or else the request's, or else the prefix that it will be made from.
func (c Circumstances) Named(patterns []string) Filter {
	if slices.Contains(patterns, "*") {
		return Filter{}
	}
	const name = metadata + ".?name.or(request.?name).or(" + metadata + `.?generateName).orValue("")`
	return c.OfObject(Where(matchesAny(name, patterns)))
}

// Annotated lets through the objects that have an annotation.
func (c Circumstances) Annotated(key, value string) Filter {
	if wildcard.Has(key) {
		return Unknown
	}
	label := Label{key, "In", []string{value}}
	if wildcard.Has(value) {
		// A value can be long enough for a search of it to exceed the API server's budget.
		label = Label{Key: key, Operator: "Exists"}
	}
	f := Where(label.HoldsFor(metadata + ".?annotations[?" + strconv.Quote(key) + "]"))
	f.IsLoose = wildcard.Has(value) && value != "*"
	return c.OfObject(f)
}

// By lets through the requests of some users, and of the members of some groups. There is at least one pattern.
func By(users, groups []string) Filter {
	var tests []string
	if users != nil {
		tests = append(tests, matchesAny(`request.userInfo.?username.orValue("")`, users))
	}
	if groups != nil {
		tests = append(tests, "request.userInfo.?groups.orValue([]).exists(group, "+matchesAny("group", groups)+")")
	}
	return Where(AnyOf(tests))
}
