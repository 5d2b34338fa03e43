package policyreport

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func TestALargeReportLosesPassesFirstAndCountsAll(t *testing.T) {
	entries := slices.Repeat([]Entry{{Policy: "a", Result: engine.StatusPass, Message: strings.Repeat("x", 1<<10)}}, 1000)
	kept, summary := fit(append(entries, Entry{Policy: "z", Result: engine.StatusFail, Message: entries[0].Message}))
	assert.InDelta(t, maxResultBytes>>10, len(kept), 100)
	assert.Less(t, len(kept), maxResultBytes>>10)
	assert.Equal(t, engine.StatusFail, kept[len(kept)-1].Result)
	assert.Equal(t, map[string]int{"pass": 1000, "fail": 1, "warn": 0, "error": 0, "skip": 0}, summary)
}

func TestObjectsThatWaitAreBounded(t *testing.T) {
	var dropped []string
	r := New(&work.Env{Dropped: func(what string) { dropped = append(dropped, what) }}, Config{})
	for i := range 5000 + 1 {
		r.later(update{object: kube.Reference{Name: fmt.Sprint(i)}}, time.Second)
	}
	r.later(update{object: kube.Reference{Namespace: "bank", Name: "a"}}, time.Second)
	assert.Equal(t, 5000+1, r.Len())
	assert.Equal(t, []string{"reports"}, dropped)
}

func TestNotedResultsAreRateLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dropped []string
		r := New(&work.Env{Dropped: func(what string) { dropped = append(dropped, what) }}, Config{})
		note := func(name string, results int) { r.note(kube.Reference{Name: name}, "", make([]Entry, results)) }
		note("burst", maxNoted)
		note("over", 1)
		time.Sleep(time.Second)
		note("a second's worth", notedPerSecond)
		note("over again", 1)
		r.note(kube.Reference{Namespace: "quiet", Name: "a"}, "", make([]Entry, quietResults))
		assert.Equal(t, 3, r.Len())
		assert.Equal(t, []string{"report_results", "report_results"}, dropped)
	})
}
