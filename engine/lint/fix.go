package lint

import "github.com/stile-policy/stile/engine/internal/input/source"

// edit replaces the word at a finding's position, or puts it in quotes.
type edit struct {
	old, with string
	quotes    bool
}

// IsFixable reports whether [Fix] knows the edit that mends f.
func (f *Finding) IsFixable() bool { return f.edit != edit{} }

// Fix carries out the edits of those findings that are in file, and counts them. It changes no other byte,
// so comments, layout and encoding stay. An edit is left out if its word is not written plainly at its place.
func Fix(file File, findings []Finding) (content []byte, edits int) {
	var wanted []source.Edit
	for _, f := range findings {
		if f.IsFixable() && f.Position.File == file.Name {
			wanted = append(wanted, source.Edit{Line: f.Position.Line, Column: f.Position.Column, Old: f.edit.old, New: f.edit.with, Quotes: f.edit.quotes})
		}
	}
	if content, edits = source.Replace(file.Content, wanted); edits == 0 {
		return file.Content, 0
	}
	docs, problems := source.Parse(file.Name, file.Content)
	if mended, left := source.Parse(file.Name, content); len(mended) != len(docs) || len(left) > len(problems) {
		return file.Content, 0
	}
	return content, edits
}
