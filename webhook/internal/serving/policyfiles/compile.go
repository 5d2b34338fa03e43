package policyfiles

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"strings"

	"github.com/sourcegraph/conc/iter"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel" // Policies may be in CEL.
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// file is what is kept of one file: none of its text.
type file struct {
	name     string
	stat     fileStat
	digest   [sha256.Size]byte
	policies []*engine.Policy
}

// compileAll returns the named files, compiling in parallel those that differ
// from the ones in known.
func compileAll(names []string, stats map[string]fileStat, known map[string]*file) ([]file, Problems) {
	compiled := make([]file, len(names))
	found := make([]Problems, len(names))
	iter.ForEachIdx(names, func(i int, name *string) {
		old := cmp.Or(known[*name], new(file))
		compiled[i] = compile(*name, stats[*name], *old, &found[i])
	})

	var problems Problems
	for _, p := range found {
		problems.merge(p)
	}
	return compiled, problems
}

func compile(name string, now fileStat, old file, problems *Problems) file {
	if old.name == name && old.stat == now {
		return old
	}
	content, err := files.Read(name, nil)
	if err != nil {
		problems.add(engine.Diagnostic{Position: engine.Position{File: name}, Message: strings.TrimPrefix(err.Error(), name+": ")})
		return file{}
	}
	// `generate > file` leaves the file empty for as long as generate runs.
	if len(bytes.Trim(content, "- \t\r\n")) == 0 && len(old.policies) > 0 {
		problems.add(engine.Diagnostic{
			Position:   engine.Position{File: name},
			Message:    "the file has become empty, as if it were still being written",
			Suggestion: "to remove its policies, remove the file",
		})
		return file{}
	}

	// An update of a ConfigMap replaces every file in its mount, changed or not.
	compiled := file{name, now, sha256.Sum256(content), old.policies}
	if compiled.digest != old.digest {
		var diagnostics engine.Diagnostics
		compiled.policies, diagnostics = engine.Load(name, content)
		problems.add(diagnostics...)
	}
	return compiled
}
