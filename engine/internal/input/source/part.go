package source

import (
	"fmt"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/diag"
)

// form says what the text of a [FilePart] is.
type form uint8

const (
	wholeFile  form = iota // a small file, not yet decoded
	documents              // whole sections
	yamlItems              // entries of a List's block sequence
	jsonItems              // items of an array, with the bracket or comma on either side
	jsonValues             // values of a stream
)

// FilePart is a run of documents, or of a List's items, that can be parsed without the rest of its file.
type FilePart struct {
	text  *storedText
	start mark
	end   int64
	form  form
	// list is the List of the items, without them.
	list *value.Value
	// warnings is its share of the maxRepeats of a section that has several parts.
	warnings int
	// refusal stands in place of text that cannot be read.
	refusal *diag.Diagnostic
}

// Size returns the length of its text in bytes.
func (p *FilePart) Size() int64 { return p.end - p.start.offset }

// Parse is the package's Parse for one part. The error is that of the [Scratch].
func (p *FilePart) Parse() ([]*Document, []diag.Diagnostic, error) {
	docs, found, err := p.parse()
	if p.form != wholeFile && p.form != documents {
		found = found[:min(len(found), p.warnings)]
	}
	return docs, found, err
}

func (p *FilePart) parse() ([]*Document, []diag.Diagnostic, error) {
	if p.refusal != nil {
		return nil, []diag.Diagnostic{*p.refusal}, nil
	}
	if p.Size() > MaxFileBytes {
		return nil, []diag.Diagnostic{{
			File: p.text.name, Line: p.start.lines + 1,
			Message: fmt.Sprintf("the document is larger than %d MiB", MaxFileBytes>>20), Suggestion: splitIt,
		}}, nil
	}
	content, err := p.text.read(p.start.offset, p.end)
	if err != nil {
		return nil, nil, err
	}
	if p.form == wholeFile {
		docs, found := Parse(p.text.name, content)
		return docs, found, nil
	}
	if p.form == jsonItems {
		content[0], content[len(content)-1] = '[', ']'
	}
	f := p.fileOf(string(content))
	if p.form != documents {
		r := p.readValues(&section{file: f, end: len(f.text)})
		return r.docs, r.found, nil
	}
	sections, refusal := f.split()
	if refusal != nil {
		return nil, []diag.Diagnostic{*refusal}, nil
	}
	docs, found := readSections(sections, len(content))
	return docs, found, nil
}

func (p *FilePart) fileOf(text string) *file {
	f := &file{
		name: p.text.name, text: text, linesBefore: p.start.lines, columnsBefore: p.start.columns,
		aliasBytes: maxAliasBytes, sharedBy: min(p.text.Size(), MaxFileBytes),
	}
	if p.form == jsonItems || p.form == jsonValues {
		f.wholeLine = func(start int) string {
			if start == 0 {
				return p.text.lineAt(p.start.lineStart)
			}
			return p.text.lineAt(p.start.offset + int64(start))
		}
	}
	return f
}

// readValues reads a part that is less than a section.
func (p *FilePart) readValues(s *section) (r result) {
	if d := s.checkUTF8(); d != nil {
		return result{found: []diag.Diagnostic{*d}}
	}
	var docs []*Document
	if p.form == yamlItems {
		docs = r.readYAML(s)
	} else {
		docs, _ = r.readJSON(s)
	}
	for _, doc := range docs {
		switch {
		case p.form == jsonValues:
			r.unpack(doc)
		case len(doc.Value.Items()) == 0: // It was cut at a comma that has no item beside it.
			r.refuse(doc, "", "expected an item", "")
		default:
			itemKind, _ := itemKindOf(*p.list)
			r.unpackItems(&Document{Value: *p.list, section: doc.section}, "", doc.Value, itemKind)
		}
	}
	sortByLine(r.found)
	return r
}
