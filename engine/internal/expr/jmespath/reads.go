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

func (s *syntax) reads() Reads {
	var paths pathList
	paths.add(s)
	return Reads{paths, s.takesRoot(), s.varies()}
}

// takesRoot is for a node that runs on the root.
func (s *syntax) takesRoot() bool {
	switch s.form {
	case formCurrent:
		return true
	case formReference:
		return false
	case formSubexpression, formPipe:
		if s.children[0].form == formCurrent {
			return s.children[1].takesRoot()
		}
		return s.children[0].takesRoot()
	case formProjection, formFlatProjection, formValueProjection, formFilterProjection:
		return s.children[0].takesRoot()
	default:
		return slices.ContainsFunc(s.children, (*syntax).takesRoot)
	}
}

var varyingFunctions = []string{"random", "time_now", "time_now_utc", "time_since"}

func (s *syntax) varies() bool {
	return (s.form == formFunction && slices.Contains(varyingFunctions, s.name)) || slices.ContainsFunc(s.children, (*syntax).varies)
}
