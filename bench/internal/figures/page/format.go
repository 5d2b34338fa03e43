package page

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var cpuModel = regexp.MustCompile(`(?m)^model name\s*:\s*(.+)$`)

// Hardware says what this process runs on.
func Hardware() string {
	model := "an unnamed processor"
	info, _ := os.ReadFile("/proc/cpuinfo") // Not every system names its processor.
	if match := cpuModel.FindSubmatch(info); match != nil {
		model = string(match[1])
	}
	return fmt.Sprintf("%d CPUs of %s, %s/%s, %s", runtime.GOMAXPROCS(0), model, runtime.GOOS, runtime.GOARCH, runtime.Version())
}

// Whole writes a count, with commas.
func Whole(value float64) string { return message.NewPrinter(language.English).Sprintf("%.0f", value) }

// Number writes three digits or more.
func Number(value float64) string {
	switch size := math.Abs(value); {
	case size >= 99.95:
		return Whole(value)
	case size >= 9.995:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

// Escape keeps a text from being read as Markdown, HTML or a block's marker.
func Escape(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if strings.ContainsRune("\\`*_[]<>|&~$\r\n", r) {
			fmt.Fprintf(&escaped, "&#%d;", r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// Table is a Markdown table of names and their figures.
type Table struct{ strings.Builder }

// NewTable returns a table that has only its heading.
func NewTable(name string, columns ...string) *Table {
	t := new(Table)
	t.Row(name, columns...)
	t.WriteString("|---|" + strings.Repeat("--:|", len(columns)) + "\n")
	return t
}

// Row adds a row. The name is plain text, and the figures are Markdown.
func (t *Table) Row(name string, figures ...string) {
	fmt.Fprintf(t, "| %s | %s |\n", Escape(name), strings.Join(figures, " | "))
}
