package jmespath

import "slices"

// Reads is what the result of an expression depends on.
type Reads struct {
	// Paths are as in [Expression.Paths].
	Paths [][]string
	// Root is set if it takes its root as a whole, by a bare @ or *.
	Root bool
	// Varies is set if it reads the clock or makes random text.
	Varies bool
}

// Reads works that out from the syntax tree.
func (e *Expression) Reads() Reads {
	if path, ok := e.PlainPath(); ok {
		return Reads{Paths: [][]string{path}}
	}
	return e.syntax().reads()
}

// ReadsOf is [Expression.Reads] for a text that is not compiled.
func ReadsOf(text string) (Reads, error) {
	tree, err := parse(text)
	if err != nil {
		return Reads{}, err
	}
	return tree.reads(), nil
}

// VariableOffsets gives the places where text names a field of its root, in order. It is nil for a text that does not parse.
func VariableOffsets(text string) (offsets []int) {
	tree, err := parse(text)
	if err != nil {
		return nil
	}
	for _, use := range tree.appendRootUses(nil) {
		if use.form == formField {
			offsets = append(offsets, use.offset)
		}
	}
	return offsets
}

func (s *syntax) reads() Reads {
	var paths pathList
	paths.add(s)
	takesRoot := slices.ContainsFunc(s.appendRootUses(nil), func(use *syntax) bool { return use.form == formCurrent })
	return Reads{paths, takesRoot, s.varies()}
}

// appendRootUses appends each field and each @ that runs on the root, given that s does.
func (s *syntax) appendRootUses(uses []*syntax) []*syntax {
	switch s.form {
	case formCurrent, formField:
		return append(uses, s)
	case formSubexpression, formPipe:
		if s.children[0].form == formCurrent {
			return s.children[1].appendRootUses(uses)
		}
		return s.children[0].appendRootUses(uses)
	case formProjection, formFlatProjection, formValueProjection, formFilterProjection:
		return s.children[0].appendRootUses(uses)
	case formReference:
	default:
		for _, child := range s.children {
			uses = child.appendRootUses(uses)
		}
	}
	return uses
}

var varyingFunctions = []string{"random", "time_now", "time_now_utc", "time_since"}

func (s *syntax) varies() bool {
	return (s.form == formFunction && slices.Contains(varyingFunctions, s.name)) || slices.ContainsFunc(s.children, (*syntax).varies)
}
