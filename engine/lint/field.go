package lint

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/diag"
)

// absentField explains a field that owner does not have. outer are the objects around it, the nearest
// last. meant is the field that was misspelt, if there is one.
func absentField(owner shapes, name string, outer []shapes) (n note, meant string) {
	n, meant = explainAbsence(owner, name, outer)
	return n.about(owner, name), meant
}

// isSurelyMeant asks for more likeness in a built-in kind. A field that only resembles one of its own may be
// from a newer release, or from a custom kind of the same name.
func isSurelyMeant(owner shapes, name, meant string) bool {
	return meant != "" && (owner[0].builtin == "" || strings.EqualFold(name, meant) || meant == name+"s" || diag.IsSlip(name, meant))
}

// livingIn is the theory that the field is meant to be that of the object at path from home.
func (n note) livingIn(home shapes, path string) note {
	n.claim = claim{theory: meantElsewhere, home: home, homePath: path}
	return n
}

func explainAbsence(owner shapes, name string, outer []shapes) (n note, meant string) {
	if !owner.mayBe(value.Object) {
		n = unknownField.because("%q is read from %s, which has no fields", name, owner)
		if owner.mayBe(value.Array) {
			return n.so("go through the items of the list"), ""
		}
		return n.so("remove it"), ""
	}
	names := owner.fieldNames()
	n, meant = unknownField.because("%s has no field %q", owner, name), diag.Closest(name, names)
	if owner.String() == cursor.KindNames[value.Object] {
		n.reason = "the schema has no field " + quote(name) + " here"
	}
	// A name that is right elsewhere is more likely misplaced than misspelt.
	if !strings.EqualFold(meant, name) && meant != name+"s" {
		if home := rememberedBelow(owner, name); home != "" {
			return n.so("it belongs under %s", home).livingIn(owner, home), ""
		}
		for i := len(outer) - 1; i >= 0; i-- {
			if _, has := outer[i].field(name); has && outer[i].fieldNames() != nil {
				return n.so("it belongs further out, in %s", outer[i]).livingIn(outer[i], ""), ""
			}
		}
	}
	if meant != "" {
		return n.so("did you mean %q?", meant), meant
	}
	const mostNamed = 12
	if len(names) > mostNamed {
		return n.so("remove it, or see kubectl explain for the fields here"), ""
	}
	return n.so("the fields here are %s", strings.Join(names, ", ")), ""
}

func quote(text string) string { return `"` + text + `"` }

// below returns the shortest path from owner to an object that has the field, or "".
func below(owner shapes, name string) string {
	const deepest, mostVisits = 4, 2000
	type place struct {
		path   string
		shapes shapes
	}
	level, visits := []place{{"", owner}}, 0
	for range deepest {
		var next []place
		for _, at := range level {
			for _, key := range at.shapes.fieldNames() {
				inner, _ := at.shapes.field(key)
				path := strings.TrimPrefix(at.path+"."+key, ".")
				if inner != nil && inner.mayBe(value.Array) {
					inner, path = inner.item(), path+"[]"
				}
				if visits++; visits > mostVisits {
					return ""
				} else if key == "status" || inner.fieldNames() == nil {
					continue
				}
				if _, has := inner.field(name); has {
					return path
				}
				next = append(next, place{path, inner})
			}
		}
		level = next
	}
	return ""
}
