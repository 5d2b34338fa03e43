package main

import (
	"fmt"
	"slices"
	"strings"
)

// reasons are the only grounds on which a test may fail.
var reasons = []string{"wrong-expectation", "kyverno-internals", "running-pod", "refused-feature"}

// excuse is a row of excused.tsv.
type excuse struct {
	reason string
	// symptom is text that the test's log must hold, so that no other failure hides behind the row.
	// Alternatives have " || " between them.
	symptom string
}

func parseExcuses(text string) (map[string]excuse, error) {
	excuses := map[string]excuse{}
	for i, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n")[1:] {
		var problem string
		switch row := strings.Split(line, "\t"); {
		case len(row) != 4 || slices.Contains(row, ""):
			problem = "a row needs a test, a reason, a symptom and evidence, with tabs between"
		case !slices.Contains(reasons, row[1]):
			problem = "the reason must be one of " + strings.Join(reasons, ", ")
		case excuses[row[0]] != excuse{}:
			problem = "the test is listed twice"
		default:
			excuses[row[0]] = excuse{reason: row[1], symptom: row[2]}
			continue
		}
		return nil, fmt.Errorf("excused.tsv:%d: %s", i+2, problem)
	}
	return excuses, nil
}

// judge returns the name under which a result is counted, and whether it is acceptable.
func judge(passed bool, log string, e excuse) (verdict string, ok bool) {
	switch listed := e != (excuse{}); {
	case passed && listed:
		return "PASSED, but is excused", false
	case passed:
		return "passed", true
	case !listed:
		return "FAILED", false
	case !e.shownIn(log):
		return "FAILED, without its excuse's symptom", false
	}
	return "excused: " + e.reason, true
}

func (e excuse) shownIn(log string) bool {
	log = oneLine(log)
	return slices.ContainsFunc(strings.Split(e.symptom, " || "), func(text string) bool { return strings.Contains(log, oneLine(text)) })
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
