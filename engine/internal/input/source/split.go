package source

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/diag"
)

const (
	// maxWholeBytes is the size up to which a file, or a List, stays in one part.
	maxWholeBytes = 64 << 10
	// partBytes is the size at which a part ends with the next document or item.
	partBytes = 16 << 10
)

// Split copies a file to scratch, and cuts it into at least one part. The parts
// hold, in order, the documents and diagnostics that Parse gives, but the limits
// on a file hold for each part. The error is that of content or of scratch.
func Split(name string, content io.Reader, scratch Scratch) ([]*FilePart, error) {
	start := scratch.Size()
	head, err := io.ReadAll(io.LimitReader(content, maxWholeBytes+1))
	if err != nil {
		return nil, err
	}
	if len(head) <= maxWholeBytes {
		_, err = scratch.Write(head)
		return []*FilePart{{text: storedFrom(name, scratch, start), end: int64(len(head)), form: wholeFile}}, err
	}
	isUTF16 := bytes.HasPrefix(head, []byte{0xFF, 0xFE}) || bytes.HasPrefix(head, []byte{0xFE, 0xFF})
	broken, err := storeDecoded(scratch, io.MultiReader(bytes.NewReader(head), content), isUTF16)
	if err != nil {
		return nil, err
	}
	text := storedFrom(name, scratch, start)
	if broken >= 0 {
		refusal, err := text.place(mark{}, broken, brokenUTF16)
		return []*FilePart{{text: text, form: documents, refusal: refusal}}, err
	}
	return text.split()
}

// place gives d the position of an offset at or after from.
func (t *storedText) place(from mark, offset int64, d diag.Diagnostic) (*diag.Diagnostic, error) {
	at, err := t.advance(from, offset)
	d.File, d.Line, d.Column, d.SourceLine = t.name, at.lines+1, at.columns+1, t.lineAt(at.lineStart)
	return &d, err
}

// split cuts the text before document markers. Small sections share a part, and a large List has several.
func (t *storedText) split() (parts []*FilePart, err error) {
	var pending, current mark // the starts of the next part and of the section
	flush := func(end mark) {
		parts = append(parts, &FilePart{text: t, start: pending, end: end.offset, form: documents})
		pending = end
	}
	endSection := func(end mark) error {
		start := current
		current = end
		if end.offset-start.offset <= maxWholeBytes {
			if end.offset-pending.offset >= partBytes {
				flush(end)
			}
			return nil
		}
		flush(start)
		pending = end
		inner, err := t.splitSection(start, end.offset)
		parts = append(parts, inner...)
		return err
	}
	lines := 0
	err = t.eachLine(0, t.Size(), func(fragment []byte, offset int64, startsLine bool) error {
		if !startsLine {
			return nil
		}
		line := mark{offset: offset, lineStart: offset, lines: lines}
		lines++
		if endsSection(fragment) {
			return endSection(line)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	end := mark{offset: t.Size()}
	err = endSection(end)
	flush(end)
	return parts, err
}

// endsSection reports whether [file.split] cuts before a line.
func endsSection(line []byte) bool {
	if line[0] != '-' && line[0] != '.' && line[0] != '%' {
		return false
	}
	start := string(line[:min(len(line), len("%YAML "))])
	return hasMarker(start, "---") || hasMarker(start, "...") || hasMarker(start, "%YAML") || hasMarker(start, "%TAG")
}

// span is a part whose position is not yet counted.
type span struct {
	start, end int64
	form       form
	list       *value.Value
}

// splitSection cuts a large section if it is a List or a stream of JSON. The cuts
// follow only indentation and brackets, so they count only if every part then
// parses. If one does not, the section is read whole: an item may be broken, or
// may use an anchor of another.
func (t *storedText) splitSection(start mark, end int64) ([]*FilePart, error) {
	head, err := t.read(start.offset, start.offset+maxWholeBytes)
	if err != nil {
		return nil, err
	}
	body := (&section{file: &file{text: string(head)}, end: len(head)}).body()
	bodyStart := start.offset + int64(len(head)-len(body))
	var spans []span
	isJSON := strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[")
	if isJSON {
		spans, err = t.cutJSON(bodyStart, end)
	} else {
		spans, err = t.cutYAML(start.offset, end)
	}
	if err != nil {
		return nil, err
	}
	parts, cause, err := t.verify(start, spans)
	if err != nil || len(parts) > 0 {
		return parts, err
	}
	whole := &FilePart{text: t, start: start, end: end, form: documents}
	_, found, err := whole.parse()
	if err != nil || !slices.ContainsFunc(found, isAboutSize) {
		return []*FilePart{whole}, err
	}
	// Its size is no fault in a List, so name what kept it from being cut.
	if (cause == nil || isAboutSize(*cause)) && isJSON && startsAsJSON(body) {
		cause, err = t.findJSONFault(start, bodyStart, end)
	}
	whole.refusal = cause
	return []*FilePart{whole}, err
}

func isAboutSize(d diag.Diagnostic) bool {
	return d.Suggestion == splitIt || strings.HasPrefix(d.Message, "the document has more than")
}

// verify returns the spans as parts, or else the first error in them.
func (t *storedText) verify(at mark, spans []span) (parts []*FilePart, cause *diag.Diagnostic, err error) {
	warnings := maxRepeats
	for _, s := range spans {
		at, err = t.advance(at, s.start)
		if err != nil {
			return nil, nil, err
		}
		part := &FilePart{text: t, start: at, end: s.end, form: s.form, list: s.list}
		_, found, err := part.parse()
		if err != nil {
			return nil, nil, err
		}
		if i := slices.IndexFunc(found, isError); i >= 0 {
			return nil, &found[i], nil
		}
		part.warnings = min(len(found), warnings)
		warnings -= part.warnings
		parts = append(parts, part)
	}
	return parts, nil, nil
}

// emptiedList parses the text of a List from which the items were cut out. It
// is nil unless that is a sound List, and the cut was at its member "items".
func emptiedList(text string) *value.Value {
	sections, refusal := open("", text, maxEmbeddedAliasBytes)
	if refusal != nil || len(sections) != 1 {
		return nil
	}
	var r result
	docs := r.read(sections[0])
	if len(docs) != 1 || len(r.found) > 0 {
		return nil
	}
	list := docs[0].Value
	_, isList := itemKindOf(list)
	items := list.Get("items")
	if !isList || items.Kind() != value.Array || len(items.Items()) > 0 {
		return nil
	}
	return &list
}

// around returns the text before and after a List's items, unless that is too large for a List's own fields.
func (t *storedText) around(start, itemsStart, itemsEnd, end int64) (before, after string, err error) {
	if (itemsStart-start)+(end-itemsEnd) > MaxFileBytes {
		return "", "", nil
	}
	head, err := t.read(start, itemsStart)
	if err != nil {
		return "", "", err
	}
	tail, err := t.read(itemsEnd, end)
	return string(head), string(tail), err
}
