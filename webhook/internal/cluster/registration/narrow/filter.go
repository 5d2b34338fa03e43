package narrow

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// filter lets a request through if all its parts hold. It does not change.
type filter struct {
	// objects must select the object or the old one.
	namespaces, objects selector
	// conditions have no || outside brackets, and are never an error.
	conditions []string
}

// maxConditionBytes is well under the 100,000 characters that the API server parses.
const maxConditionBytes = 32 << 10

func (f filter) String() string {
	return fmt.Sprintf("%q %q %q", f.namespaces.requirements(), f.objects.requirements(), f.conditions)
}

func (f filter) isAlways() bool { return len(f.namespaces)+len(f.objects)+len(f.conditions) == 0 }

func (f filter) isNever() bool { return f.namespaces.isEmpty() || f.objects.isEmpty() }

// namespaceLabels is what only a namespaceSelector can test. A condition sees a namespace's name, but no other label.
func (f filter) namespaceLabels() selector { return f.namespaces.with(NameLabel, anyValue) }

func (f filter) inNamespaces(names values) filter {
	f.namespaces = f.namespaces.with(NameLabel, f.namespaces.get(NameLabel).and(names))
	return f
}

// where adds a condition, unless that would make them too long.
func (f filter) where(condition string) filter {
	conditions := append(slices.Clip(f.conditions), condition)
	if len(allOf(conditions)) <= maxConditionBytes {
		f.conditions = conditions
	}
	return f
}

// beyond gives what f asks for that other does not ensure.
func (f filter) beyond(other filter) filter {
	rest := filter{namespaces: f.namespaces.beyond(other.namespaces)}
	// The labels hold together, for one of two objects, so no part of them can be left out.
	if len(f.objects.beyond(other.objects)) > 0 {
		rest.objects = f.objects
	}
	for _, condition := range f.conditions {
		if !slices.Contains(other.conditions, condition) {
			rest.conditions = append(rest.conditions, condition)
		}
	}
	return rest
}

// asConditions writes all of f but its [filter.namespaceLabels].
func (f filter) asConditions() (conditions []string) {
	if names, has := f.namespaces[NameLabel]; has {
		conditions = append(conditions, names.holdsFor("request.?namespace"))
	}
	if len(f.objects) > 0 {
		conditions = append(conditions, anyOf([]string{f.objects.holdsFor("object"), f.objects.holdsFor("oldObject")}))
	}
	return append(conditions, f.conditions...)
}

// coverOf gives one filter that lets through all that any of several does. It lets no
// more through, unless they differ in their namespaces' labels, or are too long to write out.
func coverOf(filters []filter) filter {
	if len(filters) == 1 {
		return filters[0]
	}
	var namespaces, objects []selector
	for _, f := range filters {
		namespaces, objects = append(namespaces, f.namespaces), append(objects, f.objects)
	}
	hull := filter{namespaces: hullOf(namespaces), objects: hullOf(objects)}
	var alternatives []string
	size := 0
	for _, f := range filters {
		alternative := allOf(f.beyond(hull).asConditions())
		size += len(alternative)
		if alternative == "" || size > maxConditionBytes {
			return hull
		}
		alternatives = append(alternatives, alternative)
	}
	slices.Sort(alternatives)
	return hull.where(anyOf(slices.Compact(alternatives)))
}

func (s selector) holdsFor(object string) string {
	tests := []string{object + " != null"}
	for _, key := range s.keys() {
		tests = append(tests, s[key].holdsFor(object+".?metadata.?labels[?"+strconv.Quote(key)+"]"))
	}
	return allOf(tests)
}

// holdsFor writes the test of a value that an expression gives as an optional.
func (v values) holdsFor(optional string) string {
	test := optional + ".orValue(" + strconv.Quote(absent) + ") in " + listOf(v.list)
	if v.isComplement {
		return "!(" + test + ")"
	}
	return test
}

func listOf(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func allOf(conditions []string) string { return strings.Join(conditions, " && ") }

func anyOf(conditions []string) string {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return "(" + strings.Join(conditions, " || ") + ")"
}
