// Package printer shows the results of the command line.
package printer

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/term"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/offline"
	"github.com/stile-policy/stile/webhook/internal/report"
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

// WantsColor reports whether out is a terminal whose user has not declined colour.
func WantsColor(out io.Writer) bool { return os.Getenv("NO_COLOR") == "" && takesControls(out) }

func takesControls(out io.Writer) bool { return os.Getenv("TERM") != "dumb" && IsTerminal(out) }

// IsTerminal reports whether a reader or a writer is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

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
		t.line(indent, append(spans, span{plain, report.Describe(violation)})...)
	}
}

// diff prints the difference between two JSON objects, as YAML.
func (t *Text) diff(indent int, before, after []byte) {
	lines := strings.Split(strings.TrimSuffix(udiff.Unified("a", "b", asYAML(before), asYAML(after)), "\n"), "\n")
	const headerLines = 3 // the two names and the first hunk's range
	for _, text := range lines[min(headerLines, len(lines)):] {
		switch {
		case strings.HasPrefix(text, "+"):
			t.line(indent, span{green, text})
		case strings.HasPrefix(text, "-"):
			t.line(indent, span{red, text})
		case strings.HasPrefix(text, "@"):
			t.line(indent, span{faint, "  ..."})
		default:
			t.line(indent, span{faint, text})
		}
	}
}

func asYAML(object []byte) string {
	text, err := report.ToYAML(object)
	if err != nil {
		return string(object) + "\n"
	}
	return string(text)
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
