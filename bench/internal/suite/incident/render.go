package incident

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/bench/internal/suite/cluster"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

// Text is for a terminal.
func (outcomes Outcomes) Text() string {
	var text strings.Builder
	for _, o := range outcomes {
		fmt.Fprintf(&text, "\n%s: %s\n  Reported  %s\n  Replayed  %s\n", o.Incident.Title, o.verdict(), o.Reported, o.Measured.Title)
		label := "Stile"
		for _, row := range o.Measured.Rows {
			fmt.Fprintf(&text, "  %-8s  %s\n", label, figure(row))
			label = ""
		}
	}
	return text.String()
}

// Markdown is one table.
func (outcomes Outcomes) Markdown() string {
	var text strings.Builder
	text.WriteString("| Incident | Reported | Stile | Targets |\n|---|---|---|---|\n")
	escape := strings.NewReplacer("|", `\|`, "\n", " ", "<", "&lt;").Replace
	for _, o := range outcomes {
		lines := []string{"**" + escape(o.Measured.Title) + "**"}
		for _, row := range o.Measured.Rows {
			lines = append(lines, escape(figure(row)))
		}
		fmt.Fprintf(&text, "| %s | %s | %s | %s |\n", escape(o.Incident.Title), escape(o.Reported), strings.Join(lines, "<br>"), o.verdict())
	}
	return text.String()
}

func (o Outcome) verdict() string {
	switch {
	case o.Err != nil:
		return "NOT MEASURED"
	case cluster.IsMissed(o.Measured):
		return "MISSED"
	}
	return "met"
}

func figure(row target.Row) string {
	text := row.Name + ": " + rounded(row.Value) + row.Unit
	if row.Detail != "" {
		text += " (" + row.Detail + ")"
	}
	if row.Missed() {
		text += fmt.Sprintf(", over the target of %g%s", *row.Limit, row.Unit)
	}
	return text
}

func rounded(value float64) string {
	const manyDigits = 20
	if math.Abs(value) >= manyDigits || value == math.Trunc(value) {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'f', 2, 64)
}
