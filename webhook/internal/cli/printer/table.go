package printer

import (
	"encoding/gob"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/spool"
)

// tableReport spools its rows, since the widest cell of a column may be in the last.
type tableReport struct {
	options Options
	// showsEmpty prints the heading even without rows.
	showsEmpty bool
	widths     columnWidths
	file       *spool.File
	encoder    *gob.Encoder
	rows       int
}

// tableRow has exported fields for its encoding.
type tableRow struct {
	Policy, Rule, Resource string
	Status                 engine.Status
	Message                string
}

var tableHeading = []span{{bold, "ID"}, {bold, "POLICY"}, {bold, "RULE"}, {bold, "RESOURCE"}, {bold, "RESULT"}, {bold, "MESSAGE"}}

// OutcomeTable returns a report with a row for each result, then the totals. A detailed table
// has the messages too.
func OutcomeTable(file *spool.File, options Options) formats.Report {
	return newTableReport(file, options, true)
}

// Findings returns a report with a row for each result that a scan has kept, then the totals of all.
func Findings(file *spool.File, options Options) formats.Report {
	options.Detailed = true
	return newTableReport(file, options, false)
}

func newTableReport(file *spool.File, options Options, showsEmpty bool) *tableReport {
	columns := len(tableHeading)
	if !options.Detailed {
		columns--
	}
	r := &tableReport{options: options, showsEmpty: showsEmpty, widths: make(columnWidths, columns-1), file: file, encoder: gob.NewEncoder(file)}
	r.widths.fit(tableHeading)
	return r
}

func (r *tableReport) Add(outcome *offline.Outcome) error {
	id := outcome.Resource.ID
	resource := id.Namespace + "/" + id.Kind + "/" + id.Name
	var rows []tableRow
	if outcome.Err != nil {
		rows = append(rows, tableRow{"", "", resource, engine.StatusError, outcome.Err.Error()})
	}
	for _, result := range outcome.Results {
		rows = append(rows, tableRow{result.Policy.ID.String(), result.Rule, resource, result.Status, result.Message})
	}
	for _, row := range rows {
		r.rows++
		r.widths.fit(row.spans(r.rows))
		err := r.encoder.Encode(row)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *tableReport) Write(out io.Writer, run formats.Run) error {
	text := NewText(out, r.options)
	if r.rows > 0 || r.showsEmpty {
		text.row(slices.Clone(tableHeading), r.widths)
		decoder := gob.NewDecoder(r.file.Reader())
		for i := range r.rows {
			var row tableRow
			err := decoder.Decode(&row)
			if err != nil {
				return err
			}
			text.row(row.spans(i+1), r.widths)
		}
		text.line(0)
	}
	text.totals(run)
	return text.Flush()
}

func (r *tableRow) spans(number int) []span {
	return []span{
		{plain, strconv.Itoa(number)}, {plain, r.Policy}, {plain, r.Rule}, {plain, r.Resource},
		{statusStyles[r.Status], strings.ToUpper(string(r.Status[:1])) + string(r.Status[1:])}, {plain, strings.TrimSpace(r.Message)},
	}
}

// columnWidths are those of every column but the last.
type columnWidths []int

// fit widens the columns for a row. A cell past widest pushes its own row along, and no other.
func (w columnWidths) fit(row []span) {
	const widest = 120
	for i := range w {
		w[i] = max(w[i], min(cells(row[i].text), widest))
	}
}

// columns prints the first n cells of each row, aligned.
func (t *Text) columns(rows [][]span, n int) {
	widths := make(columnWidths, n-1)
	for _, row := range rows {
		widths.fit(row)
	}
	for _, row := range rows {
		t.row(row, widths)
	}
}

// row pads the cells in place, and prints them.
func (t *Text) row(row []span, widths columnWidths) {
	const gap = 2
	for i, room := range widths {
		row[i].text += strings.Repeat(" ", gap+max(0, room-cells(row[i].text)))
	}
	t.line(0, row[:len(widths)+1]...)
}

// cells returns how many columns of a terminal text takes.
func cells(text string) int {
	n := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}
