// Package printer shows the results of the command line.
package printer

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// Text prints for people. Whatever came from a user's file is made printable.
type Text struct {
	out     *bufio.Writer
	options Options
}

// Options choose what a [Text] shows.
type Options struct {
	Color bool
	// Detailed lists what went as it should, too.
	Detailed bool
}

// NewText returns a printer. Call [Text.Flush] when done.
func NewText(out io.Writer, options Options) *Text { return &Text{bufio.NewWriter(out), options} }

// Flush writes what is buffered, and returns the first error of any write.
func (t *Text) Flush() error { return t.out.Flush() }

// style is a terminal's code for it.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

var statusStyles = map[engine.Status]style{
	engine.StatusPass: green, engine.StatusFail: red, engine.StatusError: red,
	engine.StatusSkip: faint, offline.StatusWarn: yellow,
}

// span is text in one style.
type span struct {
	style style
	text  string
}

// line is the only way to the output, so nothing escapes printable.
func (t *Text) line(indent int, spans ...span) {
	fmt.Fprint(t.out, strings.Repeat(" ", indent))
	for _, s := range spans {
		if t.options.Color && s.style != plain {
			fmt.Fprintf(t.out, "\x1b[%sm%s\x1b[0m", s.style, printable(s.text))
		} else {
			fmt.Fprint(t.out, printable(s.text))
		}
	}
	fmt.Fprintln(t.out)
}

// printable replaces what would drive a terminal, start a line or reorder one.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Diagnostics prints problems, each with its source line.
func (t *Text) Diagnostics(found engine.Diagnostics) { t.diagnostics(0, found) }

func (t *Text) diagnostics(indent int, found engine.Diagnostics) {
	for _, problem := range found {
		color := red
		if problem.Warning {
			color = yellow
		}
		// A problem without a position has nothing before its first colon.
		for text := range strings.Lines(strings.TrimPrefix(problem.Render(), ": ")) {
			t.line(indent, span{color, strings.TrimSuffix(text, "\n")})
			color = plain
		}
	}
}

// reasons prints a rule's message and its violations.
func (t *Text) reasons(indent int, result *offline.Result) {
	if message := strings.TrimSpace(result.Message); message != "" {
		t.line(indent, span{plain, message})
	}
	for _, violation := range result.Violations {
		var spans []span
		if violation.Path != "" {
			spans = append(spans, span{bold, violation.Path}, span{plain, ": "})
		}
		t.line(indent, append(spans, span{plain, formats.Describe(violation)})...)
	}
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
