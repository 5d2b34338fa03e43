package engine

import (
	"fmt"
	"io"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
)

// MaxFileSize is the size in bytes of the largest file that [ParseFile] reads.
const MaxFileSize = source.MaxFileBytes

// Document is one YAML or JSON document of a file: a policy, a resource or
// anything else. It keeps the file's text, for positions.
type Document struct {
	doc *source.Document
}

// ParseFile reads a YAML or JSON file as kubectl does. It accepts UTF-8 and
// UTF-16 with a byte order mark, drops empty documents, and unpacks
// a List into its items. A broken document does not hide the others. name is
// used only in positions.
func ParseFile(name string, content []byte) ([]Document, Diagnostics) {
	parsed, found := source.Parse(name, content)
	return exportDocuments(parsed), exportDiagnostics(found)
}

func exportDocuments(parsed []*source.Document) []Document {
	docs := make([]Document, len(parsed))
	for i, doc := range parsed {
		docs[i] = Document{doc}
	}
	return docs
}

// Scratch is where [SplitFile] keeps text, such as a temporary file. Write appends
// to it, and Size is how much has been written. Several files may share one.
type Scratch interface {
	io.Writer
	io.ReaderAt
	Size() int64
}

// FilePart is some of a file's documents, or of the items of a List in it.
type FilePart struct {
	part *source.FilePart
}

// SplitFile is [ParseFile] for a file of any size. It copies content to scratch,
// and returns at least one part. In order, the parts hold what ParseFile gives,
// and [MaxFileSize] bounds each of them. The error is that of content or of scratch.
func SplitFile(name string, content io.Reader, scratch Scratch) ([]FilePart, error) {
	split, err := source.Split(name, content, scratch)
	if err != nil {
		return nil, err
	}
	parts := make([]FilePart, len(split))
	for i, part := range split {
		parts[i] = FilePart{part}
	}
	return parts, nil
}

// Size returns the length of the part's text in bytes.
func (p FilePart) Size() int64 { return p.part.Size() }

// Parse reads the part from its [Scratch], each time anew. Positions are those in
// the whole file. It is safe for concurrent use.
func (p FilePart) Parse() ([]Document, Diagnostics, error) {
	parsed, found, err := p.part.Parse()
	return exportDocuments(parsed), exportDiagnostics(found), err
}

// JSON returns the document as compact JSON.
func (d Document) JSON() []byte { return value.AppendJSON(nil, d.doc.Value) }

// APIVersion returns the document's apiVersion, or "".
func (d Document) APIVersion() string { return d.doc.Value.Get("apiVersion").Str() }

// Kind returns the document's kind, or "".
func (d Document) Kind() string { return d.doc.Value.Get("kind").Str() }

// Name returns the document's metadata.name, or "".
func (d Document) Name() string { return d.doc.Value.At("metadata", "name").Str() }

// Namespace returns the document's metadata.namespace, or "".
func (d Document) Namespace() string { return d.doc.Value.At("metadata", "namespace").Str() }

// IsPolicy reports whether the document claims to be a policy of Kyverno or
// Kubernetes. [Compile] either compiles such a document or says why it cannot.
func (d Document) IsPolicy() bool { return compile.IsPolicy(d.doc.Value) }

// Position returns where the value at a JSON Pointer is written, or where its
// nearest parent is if it is missing. The pointer "" is the document itself.
func (d Document) Position(pointer string) Position {
	file, line, column := d.doc.Position(pointer)
	return Position{file, line, column}
}

// Errorf returns a diagnostic about the value at a JSON Pointer.
func (d Document) Errorf(pointer, format string, args ...any) Diagnostic {
	return exportDiagnostic(d.doc.Place(diag.Diagnostic{Pointer: pointer, Message: fmt.Sprintf(format, args...)}, source.AtKey))
}
