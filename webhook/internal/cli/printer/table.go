package printer

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// OutcomeTable prints a row for each result, then the totals. A detailed table
// has the messages too.
func (t *Text) OutcomeTable(outcomes []*offline.Outcome, policies int) {
	t.table(outcomes, t.options.Detailed)
	t.totals(offline.Count(outcomes), policies, len(outcomes))
}

// Findings prints a row for each result that a scan has kept, then the totals of all.
func (t *Text) Findings(run formats.Run) {
	if len(run.Outcomes) > 0 {
		t.table(run.Outcomes, true)
	}
	t.totals(run.Scan.Counts, run.Scan.Policies, run.Scan.Objects)
}

func (t *Text) table(outcomes []*offline.Outcome, withMessages bool) {
	rows := [][]span{{{bold, "ID"}, {bold, "POLICY"}, {bold, "RULE"}, {bold, "RESOURCE"}, {bold, "RESULT"}, {bold, "MESSAGE"}}}
	add := func(policy, rule string, id offline.ResourceID, status engine.Status, message string) {
		rows = append(rows, []span{
			{plain, strconv.Itoa(len(rows))}, {plain, policy}, {plain, rule}, {plain, id.Namespace + "/" + id.Kind + "/" + id.Name},
			{statusStyles[status], strings.ToUpper(string(status[:1])) + string(status[1:])}, {plain, strings.TrimSpace(message)},
		})
	}
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			add("", "", outcome.Resource.ID, engine.StatusError, outcome.Err.Error())
		}
		for _, result := range outcome.Results {
			add(result.Policy.ID.String(), result.Rule, outcome.Resource.ID, result.Status, result.Message)
		}
	}
	columns := len(rows[0])
	if !withMessages {
		columns--
	}
	t.columns(rows, columns)
	t.line(0)
}

// columns prints the first n cells of each row, aligned. A cell past widest
// pushes its own row along, and no other.
func (t *Text) columns(rows [][]span, n int) {
	const widest, gap = 120, 2
	widths := make([]int, n-1)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], min(cells(row[i].text), widest))
		}
	}
	for _, row := range rows {
		for i, room := range widths {
			row[i].text += strings.Repeat(" ", gap+max(0, room-cells(row[i].text)))
		}
		t.line(0, row[:n]...)
	}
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
