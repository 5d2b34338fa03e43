package printer

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/webhook/internal/serving/tally/usage"
)

// ClearScreen empties a terminal, and reports whether out is one.
func ClearScreen(out io.Writer) bool {
	if !takesControls(out) {
		return false
	}
	fmt.Fprint(out, "\x1b[H\x1b[2J")
	return true
}

// Top prints the replicas, the first policies, their exceptions, and what has not matched. limit bounds each list, unless it is 0.
func (t *Text) Top(report *usage.Report, limit int) {
	t.replicas(report)
	t.line(0)
	shown := firstOf(report.Policies, limit)
	if len(shown) > 0 {
		t.usageTable(shown, report.Time)
	}
	summary := fmt.Sprintf("Showing %d of %s", len(shown), count(report.Selected, "policy", "policies"))
	if report.Selected < report.Total {
		summary += fmt.Sprintf(" that the filters select among %d", report.Total)
	}
	if len(shown) < report.Selected {
		summary += "; --limit 0 shows all"
	}
	t.line(0, span{faint, summary + "."})
	t.exceptions(report, limit)
	t.unmatched(report, limit)
	if !report.IsComplete {
		t.line(0)
		t.line(0, span{red, "This view is partial: see its first lines."})
	}
}

func firstOf[T any](items []T, limit int) []T {
	if limit == 0 {
		return items
	}
	return items[:min(limit, len(items))]
}

func (t *Text) replicas(report *usage.Report) {
	for _, replica := range report.Replicas {
		if replica.Problem != "" {
			t.line(0, span{red, "Replica " + replica.Name + " is MISSING from these sums: " + replica.Problem})
			continue
		}
		t.line(0, span{plain, fmt.Sprintf("Replica %s has counted since %s (%s)", replica.Name, replica.Since.Format(time.RFC3339), age(report.Time.Sub(replica.Since)))})
	}
	for _, problem := range report.Problems {
		t.line(0, span{red, "PARTIAL: " + problem})
	}
	if report.IsBehindURL {
		t.line(0, span{faint, "Nothing lists the replicas behind --url: these are the ones that were reached, or heard from lately."})
	}
	if report.IsShadow {
		t.line(0, span{yellow, "Stile runs in shadow, so it has denied nothing: WOULD DENY includes the policies that enforce."})
	}
}

func heading(titles ...string) (row []span) {
	for _, title := range titles {
		row = append(row, span{bold, title})
	}
	return row
}

func (t *Text) usageTable(policies []usage.Policy, now time.Time) {
	rows := [][]span{heading("POLICY", "KIND", "CPU", "MATCHES", "FAILURES", "ERRORS", "WOULD DENY", "LAST MATCH", "EXCEPTIONS", "STATE")}
	number := func(n uint64, ifAny style) span {
		if n == 0 {
			return span{faint, "0"}
		}
		return span{ifAny, fmt.Sprint(n)}
	}
	stateStyles := map[usage.State]style{usage.Dead: yellow, usage.Broken: red}
	for _, p := range policies {
		last := "-"
		if !p.LastMatch.IsZero() {
			last = age(now.Sub(p.LastMatch)) + " ago"
		}
		rows = append(rows, []span{
			{plain, p.String()}, {plain, p.Kind}, {plain, fmt.Sprintf("%.1f%%", 100*p.CPUShare)},
			number(p.Matches, plain), number(p.Failures, plain), number(p.Errors, red), number(p.WouldDeny, yellow),
			{plain, last}, {plain, exceptionCount(p.Exceptions)}, {stateStyles[p.State], string(p.State)},
		})
	}
	t.columns(rows, len(rows[0]))
}

func exceptionCount(exceptions []usage.Exception) string {
	var inForce int
	for _, exception := range exceptions {
		if exception.Applies() {
			inForce++
		}
	}
	if inForce < len(exceptions) {
		return fmt.Sprintf("%d of %d", inForce, len(exceptions))
	}
	return fmt.Sprint(inForce)
}

func (t *Text) exceptions(report *usage.Report, limit int) {
	var rows [][]span
	for _, policy := range report.Policies {
		for _, exception := range policy.Exceptions {
			rows = append(rows, []span{{plain, exception.String()}, {plain, policy.String()}, expiry(exception, report.Time)})
		}
	}
	t.section(heading("EXCEPTION", "POLICY", "EXPIRY"), rows, limit)
}

func expiry(exception usage.Exception, now time.Time) span {
	when := fmt.Sprintf("%s, by %s", exception.Expires.Format(time.RFC3339), exception.ExpiresBy)
	switch {
	case exception.Problem != "":
		return span{red, "does not apply: " + exception.Problem}
	case exception.HasEnded:
		return span{yellow, fmt.Sprintf("ENDED %s ago (%s)", age(now.Sub(exception.Expires)), when)}
	case exception.Expires.IsZero():
		return span{plain, "never"}
	}
	return span{plain, fmt.Sprintf("in %s (%s)", age(exception.Expires.Sub(now)), when)}
}

// unmatched names the dead and the broken policies, and counts the others that have no match.
func (t *Text) unmatched(report *usage.Report, limit int) {
	var dead, broken [][]span
	others := map[usage.State]int{}
	for _, p := range report.Policies {
		switch p.State {
		case usage.Dead:
			dead = append(dead, []span{{yellow, p.String()}, {plain, p.Kind}, {plain, age(report.Time.Sub(p.CountedSince))}})
		case usage.Broken:
			broken = append(broken, []span{{red, p.String()}, {plain, p.Problem}})
		default:
			others[p.State]++
		}
	}
	t.section(heading("NEVER MATCHED", "KIND", "FOR"), dead, limit)
	t.section(heading("BROKEN", "PROBLEM"), broken, limit)
	var parts []string
	for _, reason := range []struct {
		state usage.State
		text  string
	}{{usage.Background, "working in the background"}, {usage.Unknown, "unknown while a replica is missing"}} {
		if others[reason.state] > 0 {
			parts = append(parts, fmt.Sprint(others[reason.state], " ", reason.text))
		}
	}
	if parts != nil {
		t.line(0)
		t.line(0, span{plain, "No match, but not called dead: " + strings.Join(parts, ", ") + ". --unmatched lists them."})
	}
}

func (t *Text) section(titles []span, rows [][]span, limit int) {
	if len(rows) == 0 {
		return
	}
	shown := firstOf(rows, limit)
	t.line(0)
	t.columns(slices.Concat([][]span{titles}, shown), len(titles))
	if len(shown) < len(rows) {
		t.line(0, span{faint, fmt.Sprintf("and %d more", len(rows)-len(shown))})
	}
}

// age gives a duration in one unit.
func age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/day)
}
