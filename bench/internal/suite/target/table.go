// Package target measures Stile against its speed and memory targets.
//
// Absolute times drift on a shared machine. So the things compared take turns,
// round after round, and a ratio is the median of the rounds' ratios.
package target

import (
	"fmt"
	"io"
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

// Missed reports whether the figure is over its limit, or is not a number.
func (r Row) Missed() bool { return r.Limit != nil && !(r.Value <= *r.Limit) }

// Table is the outcome of one measurement.
type Table struct {
	Title string
	// Method says what was run, and how often.
	Method []string
	Rows   []Row
}

// Print writes the table, and returns how many targets were missed.
func (t Table) Print(w io.Writer) (missed int) {
	fmt.Fprintf(w, "\n%s\n", t.Title)
	for _, line := range t.Method {
		fmt.Fprintf(w, "  %s\n", line)
	}
	fmt.Fprintln(w)
	for _, row := range t.Rows {
		limit, verdict := "no target", ""
		if row.Limit != nil {
			limit, verdict = fmt.Sprintf("target <= %g%s", *row.Limit, row.Unit), "ok"
		}
		if row.Missed() {
			verdict = "MISSED"
			missed++
		}
		fmt.Fprintf(w, "  %-44s %8.2f%-4s  %-16s  %-6s  %s\n", row.Name, row.Value, row.Unit, limit, verdict, row.Detail)
	}
	return missed
}
