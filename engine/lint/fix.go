package lint

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/source"
)

// edit replaces the word at a finding's position.
type edit struct{ old, with string }

// IsFixable reports whether [Fix] knows the edit that mends f.
func (f *Finding) IsFixable() bool { return f.edit.old != "" }

// Fix carries out the edits of those findings that are in file, and counts them. It changes no other byte,
// so comments, layout and encoding stay. An edit is left out if its word is not written plainly at its place.
func Fix(file File, findings []Finding) (content []byte, edits int) {
	var wanted []source.Edit
	for _, f := range findings {
		if f.IsFixable() && f.Position.File == file.Name {
			wanted = append(wanted, source.Edit{Line: f.Position.Line, Column: f.Position.Column, Old: f.edit.old, New: f.edit.with})
		}
	}
	// A word that an alias repeats may be wrong in two ways. Then neither edit is safe.
	byPlace := map[[2]int]string{}
	for _, e := range wanted {
		if other, isTaken := byPlace[[2]int{e.Line, e.Column}]; isTaken && other != e.New {
			e.New = ""
		}
		byPlace[[2]int{e.Line, e.Column}] = e.New
	}
	wanted = slices.DeleteFunc(wanted, func(e source.Edit) bool {
		return byPlace[[2]int{e.Line, e.Column}] != e.New || strings.ContainsAny(e.New, "\r\n")
	})
	return source.Replace(file.Content, wanted)
}
