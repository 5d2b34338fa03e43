package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/stile-policy/stile/engine/jmespath"
)

type searchReply struct {
	Diagnostics report `json:"diagnostics"`
	Result      string `json:"result,omitempty"`
}

func search(ctx context.Context, text, document string) *searchReply {
	reply := &searchReply{Diagnostics: report{}}
	found := &reply.Diagnostics
	subject := []byte(document)
	if !json.Valid(subject) {
		subject = []byte("null")
		if values := found.values(paneDocument, document); len(values) > 1 {
			found.fail(values[1].place(""), "an expression searches one document")
		} else if len(values) == 1 {
			subject = values[0].json
		}
	}
	expression, err := jmespath.Compile(text)
	if syntax, ok := errors.AsType[*jmespath.SyntaxError](err); ok {
		before := text[:min(syntax.Offset, len(text))]
		at := place{paneExpression, strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1}
		found.append(diagnostic{Place: at, Message: syntax.Message, Suggestion: syntax.Suggestion})
	}
	for _, d := range *found {
		if !d.Warning {
			return reply
		}
	}
	var result []byte
	if err == nil {
		result, err = expression.Search(ctx, subject)
	}
	// Indenting multiplies the size by the depth.
	const largestIndented = 256 << 10
	var indented bytes.Buffer
	switch {
	case err != nil:
		found.fail(place{Pane: paneExpression}, err.Error())
	case len(result) <= largestIndented && json.Indent(&indented, result, "", "  ") == nil:
		reply.Result = indented.String()
	default:
		reply.Result = string(result)
	}
	return reply
}

func describe() any {
	var functions []any
	for _, f := range jmespath.Functions() {
		functions = append(functions, map[string]any{"name": f.Name, "signature": f.Signature, "description": f.Description})
	}
	return map[string]any{"version": 1, "functions": functions}
}
