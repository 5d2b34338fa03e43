package bridge

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stile-policy/stile/engine"
)

const maxDiagnostics = 200

// report collects diagnostics. A position's file is the name of its pane.
type report []diagnostic

func (r *report) add(found ...engine.Diagnostic) {
	for _, d := range found {
		r.append(diagnostic{placeOf(d.Position), d.Message, d.Suggestion, d.Warning, d.Feature})
	}
}

func (r *report) fail(at place, message string) { r.append(diagnostic{Place: at, Message: message}) }

func (r *report) append(d diagnostic) {
	if len(*r) < maxDiagnostics {
		*r = append(*r, d)
	} else if len(*r) == maxDiagnostics {
		*r = append(*r, diagnostic{Place: d.Place, Message: fmt.Sprintf("only the first %d problems are shown", maxDiagnostics)})
	}
}

func placeOf(p engine.Position) place { return place{pane(p.File), p.Line, p.Column} }

func (r *report) documents(in pane, text string) []engine.Document {
	docs, found := engine.ParseFile(string(in), []byte(text))
	r.add(found...)
	return docs
}

// looseValue is a document that need not be an object.
type looseValue struct {
	json      json.RawMessage
	wrapper   engine.Document
	firstLine int
}

func (v looseValue) place(pointer string) place {
	return placeOf(v.unwrap(v.wrapper.Position("/v" + pointer)))
}

func (v looseValue) unwrap(p engine.Position) engine.Position {
	p.Line, p.Column = v.firstLine+max(p.Line-2, 0), max(p.Column-1, 1)
	return p
}

// values reads documents of any type. The engine reads only objects, so each is
// indented under a key.
func (r *report) values(in pane, text string) (values []looseValue) {
	var body strings.Builder
	firstLine, number := 1, 0
	flush := func() {
		v := looseValue{firstLine: firstLine}
		docs, found := engine.ParseFile(string(in), []byte("v:\n"+body.String()))
		for _, d := range found {
			d.Position = v.unwrap(d.Position)
			r.add(d)
		}
		var wrapper struct{ V json.RawMessage }
		if len(docs) > 0 && json.Unmarshal(docs[0].JSON(), &wrapper) == nil && string(wrapper.V) != "null" {
			v.json, v.wrapper = wrapper.V, docs[0]
			values = append(values, v)
		}
		body.Reset()
		firstLine = number + 1
	}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		number++
		if bare, _, _ := strings.Cut(line, " #"); strings.TrimRight(bare, " \t\r\n") == "---" {
			flush()
		} else {
			body.WriteString(" " + line)
		}
	}
	flush()
	return values
}

// decode keeps numbers as they are written. Its input is JSON that the engine wrote.
func decode(text []byte) (v any) {
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	_ = decoder.Decode(&v)
	return v
}

// member follows keys through objects, and is nil if one is missing.
func member(v any, keys ...string) any {
	for _, key := range keys {
		object, _ := v.(map[string]any)
		v = object[key]
	}
	return v
}

func textAt(v any, keys ...string) string {
	text, _ := member(v, keys...).(string)
	return text
}
