// Package source is the one reader of users' files. A file means here what it
// means to kubectl: YAML values are those of sigs.k8s.io/yaml, which reads
// whatever plainyaml declines. Positions need a second parse, which happens
// only for a document that someone asks about.
package source

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sort"
	"strings"
	"sync/atomic"

	"github.com/sourcegraph/conc/iter"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/diag"
)

// MaxFileBytes is the size of the largest file that is read whole, and of the largest [FilePart].
const MaxFileBytes = 64 << 20

// Further limits. A document is also held to value.MaxDepth and value.MaxValues.
const (
	// maxDocuments bounds the documents of a file, items of Lists included.
	maxDocuments = 100_000
	// maxAliasBytes bounds what aliases add to a file. Its documents share it
	// in proportion to their sizes.
	maxAliasBytes = 64 << 20
	// maxEmbeddedAliasBytes is for YAML inside a string, of which one policy or request can hold thousands.
	maxEmbeddedAliasBytes = 1 << 20
	// maxIndicators bounds the nodes of a YAML document before they are built.
	maxIndicators = 2 * value.MaxValues
	// maxRepeats bounds the diagnostics of one sort in one document.
	maxRepeats = 20
	// bytesPerWorker is the least text that repays a goroutine.
	bytesPerWorker = 32 << 10
)

// Document is one object of a file. It keeps the file's text.
type Document struct {
	// Value is on the heap, and independent of the content given to Parse. Its
	// strings may share the file's text, so copy those that outlive the Document.
	Value value.Value

	section *section
	root    string // the pointer of a List's item within its section
}

// Parse returns the objects in a YAML or JSON file, with Lists unpacked and
// empty documents dropped. A broken document does not hide the others.
func Parse(name string, content []byte) ([]*Document, []diag.Diagnostic) {
	sections, refusal := open(name, string(content), maxAliasBytes)
	if refusal != nil {
		return nil, []diag.Diagnostic{*refusal}
	}
	return readSections(sections, len(content))
}

func readSections(sections []*section, size int) ([]*Document, []diag.Diagnostic) {
	results := make([]result, len(sections))
	var total atomic.Int64
	readSection := func(i int, r *result) {
		if total.Load() > maxDocuments {
			return
		}
		for _, doc := range r.read(sections[i]) {
			r.unpack(doc)
		}
		sortByLine(r.found)
		total.Add(int64(len(r.docs)))
	}
	const hasThreads = runtime.GOARCH != "wasm" // A constant keeps the library out of the page's download.
	if workers := min(runtime.GOMAXPROCS(0), size/bytesPerWorker); hasThreads && workers > 1 {
		iter.Iterator[result]{MaxGoroutines: workers}.ForEachIdx(results, readSection)
	} else {
		for i := range results {
			readSection(i, &results[i])
		}
	}
	if total.Load() > maxDocuments {
		return nil, []diag.Diagnostic{sections[0].file.tooManyDocuments()}
	}
	var all result
	for _, r := range results {
		all.docs, all.found = append(all.docs, r.docs...), append(all.found, r.found...)
	}
	return all.docs, all.found
}

// ParseValue reads one YAML or JSON value of any type. An empty text is null.
func ParseValue(text string) (value.Value, error) {
	sections, refusal := open("", text, maxEmbeddedAliasBytes)
	if refusal != nil {
		return value.Value{}, asError(*refusal)
	}
	var docs []*Document
	for _, s := range sections {
		var r result
		docs = append(docs, r.read(s)...)
		if i := slices.IndexFunc(r.found, isError); i >= 0 {
			return value.Value{}, asError(r.found[i])
		}
		if len(docs) > 1 {
			return value.Value{}, asError(docs[1].Place(diag.Diagnostic{Message: "expected one document, found a second"}, AtValue))
		}
	}
	if len(docs) == 0 {
		return value.NullValue, nil
	}
	return docs[0].Value, nil
}

func asError(d diag.Diagnostic) error {
	text := d.Message
	if d.Line > 0 {
		text = fmt.Sprintf("line %d: %s", d.Line, text)
	}
	if d.Suggestion != "" {
		text += " (" + d.Suggestion + ")"
	}
	return errors.New(text)
}

func open(name, content string, aliasBytes int64) ([]*section, *diag.Diagnostic) {
	if len(content) > MaxFileBytes {
		return nil, &diag.Diagnostic{
			File:       name,
			Message:    fmt.Sprintf("the file is larger than %d MiB", MaxFileBytes>>20),
			Suggestion: splitIt,
		}
	}
	f, refusal := decode(name, content)
	if refusal != nil {
		return nil, refusal
	}
	f.aliasBytes, f.sharedBy = aliasBytes, int64(len(f.text))
	return f.split()
}

// result collects what one section of a file holds.
type result struct {
	docs  []*Document
	found []diag.Diagnostic
}

// read returns the values in a section: none if it is empty or broken, and
// several if it is a stream of JSON.
func (r *result) read(s *section) []*Document {
	if d := s.checkUTF8(); d != nil {
		r.found = append(r.found, *d)
		return nil
	}
	body := s.body()
	if body[0] != '{' && body[0] != '[' {
		return r.readYAML(s)
	}
	var asJSON, asYAML result
	docs, overLimit := asJSON.readJSON(s)
	if asJSON.failed() && !overLimit {
		// Flow-style YAML starts like JSON. If the text is neither, its first
		// key says which one was meant.
		flow := asYAML.readYAML(s)
		if !asYAML.failed() || !startsAsJSON(body) {
			r.found = append(r.found, asYAML.found...)
			return flow
		}
	}
	r.found = append(r.found, asJSON.found...)
	return docs
}

func startsAsJSON(body string) bool {
	return strings.HasPrefix(strings.TrimLeft(body, "{[ \t\n"), `"`)
}

func (r *result) failed() bool { return slices.ContainsFunc(r.found, isError) }

func isError(d diag.Diagnostic) bool { return !d.Warning }

func sortByLine(found []diag.Diagnostic) {
	sort.SliceStable(found, func(i, j int) bool { return found[i].Line < found[j].Line })
}
