package bridge

import (
	"fmt"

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
