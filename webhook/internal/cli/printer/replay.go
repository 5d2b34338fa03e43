package printer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/replay"
)

var changeTitles = map[replay.Change]span{
	replay.Denied: {red, "newly denied"}, replay.Allowed: {green, "newly allowed"}, replay.Mutated: {yellow, "mutated differently"},
	replay.Audited: {plain, "audited differently"}, replay.Uncertain: {yellow, "uncertain"},
}

// Replay prints examples, the largest groups, the costliest rules and the totals.
func (t *Text) Replay(r replay.Report) {
	var totals []string
	for _, change := range replay.Changes {
		title := changeTitles[change]
		if r.Changes[change] > 0 {
			totals = append(totals, fmt.Sprintf("%d %s", r.Changes[change], title.text))
			t.line(0, span{title.style, fmt.Sprintf("%s%s: %d", strings.ToUpper(title.text[:1]), title.text[1:], r.Changes[change])})
			t.examples(r.Examples, change)
		}
	}
	if totals != nil {
		t.groups("POLICY", r.ByPolicy, r.Changes)
		t.groups("NAMESPACE", r.ByNamespace, r.Changes)
		t.groups("USER", r.ByUser, r.Changes)
	}
	t.costs(r.Costs)
	for _, why := range slices.Sorted(maps.Keys(r.Omitted)) {
		t.line(0, span{faint, fmt.Sprintf("Left out: %d, because %s.", r.Omitted[why], why)})
	}
	if r.Unanswered > 0 {
		t.line(0, span{yellow, "A look-up had no answer for " + count(r.Unanswered, "request", "requests") + ". Add --cluster, or the objects with --resource."})
	}
	if r.Bad > 0 {
		t.line(0, span{yellow, count(r.Bad, "bad line", "bad lines") + " could not be read."})
	}
	t.line(0, span{bold, fmt.Sprintf("Replayed %s: %s.", count(r.Requests, "request", "requests"), cmp.Or(strings.Join(totals, ", "), "no difference"))})
}

func (t *Text) examples(all []replay.Difference, change replay.Change) {
	for _, d := range all {
		if d.Change != change {
			continue
		}
		what := fmt.Sprintf(" %s %s", d.Operation, offline.ResourceID{Kind: d.Kind, Namespace: d.Namespace, Name: d.Name})
		if d.User != "" {
			what += " by " + d.User
		}
		t.line(2, span{faint, d.String()}, span{plain, what})
		t.line(4, span{bold, strings.Join(d.Policies, ", ")}, span{plain, ": " + d.Detail})
	}
	t.line(0)
}

func (t *Text) groups(title string, groups []replay.Group, totals replay.Counts) {
	const mostShown = 15
	changes := slices.DeleteFunc(slices.Clone(replay.Changes), func(c replay.Change) bool { return totals[c] == 0 })
	rows := [][]span{{{bold, title}}}
	for _, change := range changes {
		rows[0] = append(rows[0], span{bold, strings.ToUpper(string(change))})
	}
	for _, group := range groups[:min(len(groups), mostShown)] {
		row := []span{{plain, cmp.Or(group.Name, "(none)")}}
		for _, change := range changes {
			row = append(row, span{plain, strconv.Itoa(group.Changes[change])})
		}
		rows = append(rows, row)
	}
	if t.columns(rows, len(rows[0])); len(groups) > mostShown {
		t.line(0, span{faint, fmt.Sprintf("and %d more, which --output-format json lists", len(groups)-mostShown)})
	}
	t.line(0)
}

func (t *Text) costs(costs []replay.Cost) {
	if len(costs) == 0 {
		return
	}
	rows := [][]span{{{bold, "COSTLIEST RULES AFTER"}, {bold, "SHARE"}, {bold, "EACH RUN"}}}
	for _, c := range costs {
		rows = append(rows, []span{{plain, strings.TrimSuffix(c.Policy+"/"+c.Rule, "/")}, {plain, fmt.Sprintf("%.0f%%", 100*c.Share)}, {plain, fmt.Sprintf("%.1f µs", c.Microseconds)}})
	}
	t.columns(rows, len(rows[0]))
	t.line(0)
}
