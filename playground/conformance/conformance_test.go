// Package conformance runs the public corpus through the WASM builds, and wants the native engine's answers.
package conformance

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/stile-policy/stile/engine/cel"
	"github.com/stile-policy/stile/playground/internal/bridge"
	"github.com/stile-policy/stile/playground/wasmtest"
)

type ruleResult struct{ Policy, Rule, Status string }

type reply struct {
	Error       string
	Diagnostics []struct{ Feature string }
	Outcomes    []struct{ Rules []ruleResult }
}

func parseReply(t *testing.T, text string) (r reply) {
	require.NoError(t, json.Unmarshal([]byte(text), &r))
	require.Empty(t, r.Error)
	return r
}

// builds are stile.wasm and stile-cel.wasm.
type builds struct{ plain, withCEL *wasmtest.Instance }

// call turns to the larger build only when it must, as the page does.
func (b builds) call(t *testing.T, input []byte, now time.Time) string {
	b.plain.Now, b.withCEL.Now = now, now
	text := b.plain.Call(t, input)
	if slices.ContainsFunc(parseReply(t, text).Diagnostics, func(d struct{ Feature string }) bool { return d.Feature != "" }) {
		return b.withCEL.Call(t, input)
	}
	return text
}

// callNatively returns a reply that was made within one second of the clock, and that time.
func callNatively(t *testing.T, input []byte) (text string, at time.Time) {
	for range 5 {
		at = time.Now()
		text = string(new(bridge.Bridge).Call(t.Context(), input))
		if time.Now().Unix() == at.Unix() {
			break
		}
	}
	return text, at
}

func (r row) expects(result ruleResult) bool {
	status := strings.Replace(cmp.Or(r.Result, r.Status), "warn", "fail", 1)
	isOfRule := result.Rule == "" || strings.HasSuffix(result.Rule, r.Rule)
	return path.Base(result.Policy) == path.Base(r.Policy) && isOfRule && result.Status == status
}

// TestConformanceWASM puts each case of the corpus into the page's panes, and wants the same bytes from WASM as from the native engine.
func TestConformanceWASM(t *testing.T) {
	cases := readCorpus(t)
	celBinary := wasmtest.Build(t, "..", "cel")
	assert.LessOrEqual(t, wasmtest.GzippedSize(t, celBinary), 8_000_000)
	wasm := builds{wasmtest.Start(t, wasmtest.Build(t, "..", "")), wasmtest.Start(t, celBinary)}

	var calls, results, rows, rowsMet int
	for _, c := range cases {
		var got []ruleResult
		for _, call := range c.calls() {
			input := []byte(c.encode(call))
			native, at := callNatively(t, input)
			assert.Equal(t, native, wasm.call(t, input, at), c.path)
			for _, outcome := range parseReply(t, native).Outcomes {
				got = append(got, outcome.Rules...)
			}
			calls++
		}
		results += len(got)
		for _, r := range c.Results {
			if r.expects(ruleResult{r.Policy, r.Rule, "skip"}) {
				continue // A rule that does not match has no result.
			}
			rows++
			if slices.ContainsFunc(got, r.expects) {
				rowsMet++
			}
		}
	}
	t.Logf("%d cases made %d calls with %d results, which have the status of %d of %d rows", len(cases), calls, results, rowsMet, rows)
	// Two builds would agree on a case that was put in wrongly, too.
	assert.Greater(t, rowsMet, rows*95/100, "too few cases reach their expected results")
}

// TestConformanceFillsEveryPane shows that the comparison reaches each input: with another value for it, some result differs.
func TestConformanceFillsEveryPane(t *testing.T) {
	var calls []panes
	for _, c := range readCorpus(t) {
		calls = append(calls, c.calls()...)
	}
	for pane, other := range (panes{"exceptions": "", "lookups": "null", "user": panes{"username": "someone-else"}, "operation": "CREATE"}) {
		assert.True(t, slices.ContainsFunc(calls, func(call panes) bool {
			if call[pane] == nil || assert.ObjectsAreEqual(other, call[pane]) {
				return false
			}
			tampered := maps.Clone(call)
			tampered[pane] = other
			return !assert.ObjectsAreEqual(outcomesOf(t, call), outcomesOf(t, tampered))
		}), "no case depends on the %s", pane)
	}
}

func outcomesOf(t *testing.T, call panes) any {
	input, err := json.Marshal(call)
	require.NoError(t, err)
	return parseReply(t, string(new(bridge.Bridge).Call(t.Context(), input))).Outcomes
}
