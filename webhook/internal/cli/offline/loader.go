// Package offline evaluates policies on resources without a cluster. It reads
// the command line's files, and lays their values and mocks over the look-ups of
// package objects.
package offline

import (
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/sourcegraph/conc/iter"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// Source is where files come from.
type Source interface {
	// Find expands folders into the files under them.
	Find(paths []string) ([]string, error)
	Read(path string) ([]byte, error)
}

// Disk is the [Source] of the real file system.
type Disk struct {
	// Stdin is read for the path "-". If it is nil, that path is an error.
	Stdin io.Reader
}

// Find implements [Source].
func (Disk) Find(paths []string) ([]string, error) {
	// One file cannot be reached twice, so its links need not be resolved.
	if len(paths) == 1 && paths[0] != files.Stdin {
		if info, err := os.Stat(paths[0]); err == nil && info.Mode().IsRegular() {
			return []string{filepath.Clean(paths[0])}, nil
		}
	}
	return files.Find(paths)
}

// Read implements [Source].
func (d Disk) Read(path string) ([]byte, error) { return files.Read(path, d.Stdin) }

// Open is Read for a file of any size.
func (d Disk) Open(path string) (io.ReadCloser, error) { return files.Open(path, d.Stdin) }

// Loader reads inputs and collects their problems, so that one broken file does
// not hide the others. Its methods return what they could read.
type Loader struct {
	Source      Source
	Diagnostics engine.Diagnostics
	// kinds are those that [Loader.CRDs] has read.
	kinds objects.Kinds
}

// Report adds problems.
func (l *Loader) Report(found ...engine.Diagnostic) { l.Diagnostics = append(l.Diagnostics, found...) }

// Warn adds a problem that does not stop the run.
func (l *Loader) Warn(problem engine.Diagnostic) {
	problem.Warning = true
	l.Report(problem)
}

// Failed reports whether any problem so far is an error.
func (l *Loader) Failed() bool {
	return slices.ContainsFunc(l.Diagnostics, func(d engine.Diagnostic) bool { return !d.Warning })
}

// Diagnose turns an error, or each of joined errors, into a diagnostic that has
// no position.
func Diagnose(err error) engine.Diagnostics {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return engine.Diagnostics{{Message: err.Error()}}
	}
	var found engine.Diagnostics
	for _, inner := range joined.Unwrap() {
		found = append(found, Diagnose(inner)...)
	}
	return found
}

// Documents returns the documents in the given files and folders.
func (l *Loader) Documents(paths ...string) []engine.Document {
	return load(l, paths, func(doc engine.Document) (engine.Document, engine.Diagnostics) { return doc, nil })
}

// load converts each document under paths, a file to a processor, and leaves
// out those for which convert returns the zero value.
func load[T comparable](l *Loader, paths []string, convert func(engine.Document) (T, engine.Diagnostics)) []T {
	type file struct {
		items []T
		found engine.Diagnostics
	}
	names, err := l.Source.Find(paths)
	l.Report(Diagnose(err)...)
	loaded := iter.Map(names, func(name *string) file {
		path := *name
		content, err := l.Source.Read(path)
		if err != nil {
			return file{found: Diagnose(err)}
		}
		docs, found := engine.ParseFile(files.Name(path), content)
		if len(docs)+len(found) == 0 && len(names) > 1 && isNamed(files.Name(path), paths) {
			found = engine.Diagnostics{emptyFile(path)}
		}
		if found.Err() != nil && !isNamed(files.Name(path), paths) && holdsNoObject(content) {
			return file{found: engine.Diagnostics{fileLeftOut(path)}}
		}
		var items []T
		var zero T
		for _, doc := range docs {
			item, problems := convert(doc)
			if found = append(found, problems...); item != zero {
				items = append(items, item)
			}
		}
		return file{items, found}
	})
	var items []T
	for _, f := range loaded {
		items = append(items, f.items...)
		l.Report(f.found...)
	}
	return items
}

func emptyFile(path string) engine.Diagnostic {
	return engine.Diagnostic{Position: engine.Position{File: files.Name(path)}, Message: "this file is empty", Warning: true}
}

func fileLeftOut(path string) engine.Diagnostic {
	return engine.Diagnostic{Position: engine.Position{File: path}, Message: "this file holds no Kubernetes object, and is left out", Warning: true}
}

// isNamed reports whether a file is one of paths, and not only under one.
func isNamed(file string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return files.Name(filepath.Clean(path)) == file })
}

// Header is what a manifest, a values file and a user-info file start with.
// Older files have none of it.
type Header struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Metadata   map[string]any `json:"metadata"`
}

// decodeOne decodes a file that holds at most one document.
func (l *Loader) decodeOne(path string, target any) (doc engine.Document, ok bool) {
	docs := l.Documents(path)
	if len(docs) == 0 {
		return doc, false
	}
	if len(docs) > 1 {
		l.Report(docs[1].Errorf("", "expected one document in this file, found %d", len(docs)))
	}
	found := decode.Into(docs[0], target)
	l.Report(found...)
	return docs[0], len(found) == 0
}
