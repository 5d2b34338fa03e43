package commands

import (
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/lint"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// withoutFragments replaces the errors in a file that apply passes over, such as a Kustomize patch, with the note that apply gives.
func withoutFragments(findings []lint.Finding, paths []string) (kept []lint.Finding, notes engine.Diagnostics) {
	isInvalid := func(f lint.Finding) bool { return f.ID == "invalid" }
	if !slices.ContainsFunc(findings, isInvalid) || len(paths) == 0 {
		return findings, nil
	}
	loader := offline.Loader{Source: offline.Disk{}}
	loader.Holdings(slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == files.Stdin })...)
	notesOf, isBroken := map[string]engine.Diagnostics{}, map[string]bool{}
	for _, d := range loader.Diagnostics {
		if !d.Warning {
			isBroken[d.Position.File] = true
		} else if d.Pointer == "" {
			notesOf[d.Position.File] = append(notesOf[d.Position.File], d)
		}
	}
	isNoted := map[string]bool{}
	for _, f := range findings {
		switch file := f.Position.File; {
		case !isInvalid(f) || isBroken[file] || notesOf[file] == nil:
			kept = append(kept, f)
		case !isNoted[file]:
			notes, isNoted[file] = append(notes, notesOf[file]...), true
		}
	}
	return kept, notes
}
