package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stile-policy/stile/engine/internal/input/diag"
)

// Position is a place in a file. Line and Column count from 1, and are 0 when
// unknown. Column counts characters.
type Position struct {
	File   string
	Line   int
	Column int
}

// String returns "file:line:column", without the parts that are unknown.
func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Diagnostic is one problem in a file.
type Diagnostic struct {
	Position Position
	// SourceLine is the text of the line at Position.
	SourceLine string
	// Pointer is the JSON Pointer of the place within its document.
	Pointer    string
	Message    string
	Suggestion string
	// Feature names the feature when the problem is that Stile does not support it.
	Feature string
	// Warning is true if the problem does not stop the document from being used.
	Warning bool
	// ClusterRefuses is true for a warning about a policy that runs from a file,
	// but that a cluster's admission refuses when the policy is created.
	ClusterRefuses bool
}

// Error returns the diagnostic on one line.
func (d Diagnostic) Error() string {
	text := d.Position.String() + ": " + d.Message
	if d.Suggestion != "" {
		text += " (" + d.Suggestion + ")"
	}
	return text
}

// Render returns the diagnostic for a person: the message, the source line with
// a caret under the place, and the suggestion. It ends in a newline.
func (d Diagnostic) Render() string {
	severity := "error"
	if d.Warning {
		severity = "warning"
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s: %s\n", diag.Printable(d.Position.String()), severity, diag.Printable(d.Message))
	if d.SourceLine != "" {
		line, caret := diag.Excerpt(d.SourceLine, d.Position.Column)
		fmt.Fprintf(&out, "%5d | %s\n", d.Position.Line, line)
		if d.Position.Column > 0 {
			fmt.Fprintf(&out, "      | %s^\n", strings.Repeat(" ", caret))
		}
	}
	if d.Suggestion != "" {
		fmt.Fprintf(&out, "      = %s\n", diag.Printable(d.Suggestion))
	}
	if d.ClusterRefuses {
		out.WriteString("      = a cluster would refuse this policy\n")
	}
	return out.String()
}

// Diagnostics lists problems in the order of their places.
type Diagnostics []Diagnostic

// Err joins the diagnostics that are not warnings, or is nil if there are none.
func (ds Diagnostics) Err() error {
	var errs []error
	for _, d := range ds {
		if !d.Warning {
			errs = append(errs, d)
		}
	}
	return errors.Join(errs...)
}

func exportDiagnostic(d diag.Diagnostic) Diagnostic {
	return Diagnostic{
		Position:       Position{d.File, d.Line, d.Column},
		SourceLine:     d.SourceLine,
		Pointer:        d.Pointer,
		Message:        d.Message,
		Suggestion:     d.Suggestion,
		Feature:        d.Feature,
		Warning:        d.Warning,
		ClusterRefuses: d.ClusterRefuses,
	}
}

func exportDiagnostics(found []diag.Diagnostic) Diagnostics {
	var out Diagnostics
	for _, d := range found {
		out = append(out, exportDiagnostic(d))
	}
	return out
}
