package commands

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/jmespath"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// maxQueryYAML is what [jmespath.ReadYAML] reads within the budget of one expression.
const maxQueryYAML = 1 << 20

// jpInput reads the expressions and the document of one jp command.
type jpInput struct {
	command   *cobra.Command
	stdinUsed bool
}

// expressions compiles the arguments, then the files, or standard input if
// there are neither. It prints the problems of all of them.
func (in *jpInput) expressions(args, paths []string) ([]*jmespath.Expression, error) {
	var compiled []*jmespath.Expression
	var found engine.Diagnostics
	compile := func(name, text string) {
		expression, err := jmespath.Compile(text)
		if fault, ok := errors.AsType[*jmespath.SyntaxError](err); ok {
			found = append(found, placeSyntaxError(name, text, fault))
		}
		compiled = append(compiled, expression)
	}
	for _, text := range args {
		compile("<expression>", text)
	}
	if len(args)+len(paths) == 0 {
		paths = []string{files.Stdin}
	}
	for _, path := range paths {
		if text, err := in.text(path, "an expression"); err != nil {
			found = append(found, offline.Diagnose(err)...)
		} else {
			compile(files.Name(path), text)
		}
	}
	if len(found) > 0 {
		return nil, cmp.Or[error](new(textFlags).printDiagnostics(in.command, found), exitError{1})
	}
	return compiled, nil
}

func placeSyntaxError(name, text string, fault *jmespath.SyntaxError) engine.Diagnostic {
	before := text[:min(fault.Offset, len(strings.TrimRight(text, "\r\n")))]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	line, _, _ := strings.Cut(text[lineStart:], "\n")
	return engine.Diagnostic{
		Position:   engine.Position{File: name, Line: 1 + strings.Count(before, "\n"), Column: 1 + utf8.RuneCountInString(before[lineStart:])},
		SourceLine: strings.TrimSuffix(line, "\r"), Message: fault.Message, Suggestion: fault.Suggestion,
	}
}

// document returns a file, or standard input, as JSON. A query sees any value,
// and a List as it is written, so this is not [engine.ParseFile].
func (in *jpInput) document(path string) ([]byte, error) {
	path = cmp.Or(path, files.Stdin)
	text, err := in.text(path, "a YAML or JSON document")
	if err != nil || json.Valid([]byte(text)) {
		return []byte(text), err
	}
	if len(text) > maxQueryYAML {
		return nil, fmt.Errorf("%s: not JSON, and larger than the limit of %d MiB for YAML; give it as JSON", files.Name(path), maxQueryYAML>>20)
	}
	document, err := jmespath.ReadYAML(in.command.Context(), text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", files.Name(path), err)
	}
	return document, nil
}

func (in *jpInput) text(path, what string) (string, error) {
	if path == files.Stdin {
		if in.stdinUsed {
			return "", errOneStdin
		}
		in.stdinUsed = true
		if printer.IsTerminal(in.command.InOrStdin()) {
			in.command.PrintErrf("Type %s, then Ctrl+D.\n", what)
		}
	}
	content, err := files.Read(path, in.command.InOrStdin())
	if err != nil {
		return "", err
	}
	text, err := engine.DecodeText(content)
	if err != nil {
		return "", fmt.Errorf("%s: %w", files.Name(path), err)
	}
	return text, nil
}
