package bridge

import (
	"encoding/json"
	"strings"

	"github.com/stile-policy/stile/engine"
)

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
