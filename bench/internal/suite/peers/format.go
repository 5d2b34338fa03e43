package peers

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// unmeasured stands for a figure that the run could not give.
const unmeasured = "–"

// whole writes a count, with commas.
func whole(value float64) string {
	text := strconv.FormatFloat(value, 'f', 0, 64)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// figure writes three digits or more. A difference of two noisy times may be
// negative, which is no figure.
func figure(value float64) string {
	switch {
	case !(value > 0) || math.IsInf(value, 0):
		return unmeasured
	case value >= 99.95:
		return whole(value)
	case value >= 9.995:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

func withUnit(value float64, unit string) string {
	if text := figure(value); text != unmeasured {
		return text + unit
	}
	return unmeasured
}

func duration(micros float64) string {
	if micros >= 999.5 {
		return withUnit(micros/1000, " ms")
	}
	return withUnit(micros, " µs")
}

func times(ratio float64) string { return withUnit(ratio, "×") }

// escape keeps a name from being read as Markdown, HTML or one of the page's markers.
func escape(name string) string {
	var text strings.Builder
	for _, r := range name {
		if strings.ContainsRune("\\`*_[]<>|&~$!#:@\r\n", r) {
			fmt.Fprintf(&text, "&#%d;", r)
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}

// table is a Markdown table of names and their figures.
type table struct{ strings.Builder }

func newTable(name string, columns ...string) *table {
	t := new(table)
	t.row(name, columns...)
	t.WriteString("|---|" + strings.Repeat("--:|", len(columns)) + "\n")
	return t
}

func (t *table) row(name string, figures ...string) {
	fmt.Fprintf(t, "| %s | %s |\n", escape(name), strings.Join(figures, " | "))
}
