// Package target measures Stile against its speed and memory targets.
//
// Absolute times drift on a shared machine. So the things compared take turns,
// round after round, and a ratio is the median of the rounds' ratios.
package target

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/stile-policy/stile/bench/internal/figures/page"
)

// Row is one figure, and its target if it has one.
type Row struct {
	Name  string
	Value float64
	// Unit follows the value and the limit.
	Unit string
	// Limit is the most that Value may be. It is nil if the figure is only shown.
	Limit *float64
	// Detail gives the measurements behind the figure.
	Detail string
}

// AtMost returns a figure that has a target.
func AtMost(name string, value float64, unit string, limit float64, detail string) Row {
	return Row{name, value, unit, &limit, detail}
}

// Missed reports whether the figure is over its limit, or is not a number.
func (r Row) Missed() bool { return r.Limit != nil && !(r.Value <= *r.Limit) }

// Table is the outcome of one measurement.
type Table struct {
	Title string
	// Reported is what operators said of another webhook under the same load, or "".
	Reported string
	// Method says what was run, and how often.
	Method []string
	Rows   []Row
	// Partial is true if some rows could not be measured on this machine.
	Partial bool
}

func (t Table) print(w io.Writer, label string) {
	fmt.Fprintf(w, "\n%s [%s]\n", t.Title, label)
	if t.Reported != "" {
		fmt.Fprintf(w, "  Reported of %s\n", t.Reported)
	}
	for _, line := range t.Method {
		fmt.Fprintf(w, "  %s\n", line)
	}
	fmt.Fprintln(w)
	width := 44
	for _, row := range t.Rows {
		width = max(width, len(row.Name))
	}
	for _, row := range t.Rows {
		limit, verdict := "no target", ""
		if row.Limit != nil {
			limit, verdict = fmt.Sprintf("target <= %g%s", *row.Limit, row.Unit), "ok"
		}
		if row.Missed() {
			verdict = "MISSED"
		}
		fmt.Fprintf(w, "  %-*s %8.2f%-4s  %-16s  %-6s  %s\n", width, row.Name, row.Value, row.Unit, limit, verdict, row.Detail)
	}
}

// markdown has each figure beside its target, in bold if it misses that.
func (t Table) markdown(hardware string, withDetails bool) string {
	columns := []string{"Measured", "Target, at most"}
	if withDetails {
		columns = append(columns, "Detail")
	}
	table := page.NewTable(t.Title, columns...)
	for _, row := range t.Rows {
		unit := strings.Replace(row.Unit, "x", "×", 1)
		figure, limit := page.Number(row.Value)+unit, ""
		if row.Value == math.Trunc(row.Value) {
			figure = page.Whole(row.Value) + unit
		}
		if row.Limit != nil {
			limit = fmt.Sprintf("%g%s", *row.Limit, unit)
		}
		if row.Missed() {
			figure = "**" + figure + "**"
		}
		cells := []string{figure, limit, page.Escape(row.Detail)}
		table.Row(row.Name, cells[:len(columns)]...)
	}
	text := fmt.Sprintf("%s\nMethod: %s.\nMeasured on %s.\n", table, page.Escape(strings.Join(t.Method, "; ")), page.Escape(hardware))
	if t.Reported != "" {
		text = "Reported of " + t.Reported + "\n\n" + text
	}
	return text
}
