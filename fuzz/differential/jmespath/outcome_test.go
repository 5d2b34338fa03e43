//go:build e2e

package jmespath

import (
	"encoding/json"
	"reflect"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/jmespath"
	"github.com/stile-policy/stile/fuzz/differential/kyverno"
)

// outcome is what one side made of a call.
type outcome struct {
	value   any // nil for null, and after a failure
	failed  bool
	crashed bool
}

func (o outcome) String() string {
	switch {
	case o.crashed:
		return "a panic"
	case o.failed:
		return "an error"
	}
	return encode(o.value)
}

// decode reads JSON, and writes each number one way. An integer keeps all its digits.
func decode(t *testing.T, text string) (v any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&v), text)
	return mapNumbers(v, func(n json.Number) json.Number {
		if strings.ContainsAny(n.String(), ".eE") {
			return rounded(n)
		}
		return n
	})
}

func rounded(n json.Number) json.Number {
	f, err := n.Float64()
	if err != nil {
		return n
	}
	return json.Number(strconv.FormatFloat(f, 'f', -1, 64))
}

// mapNumbers returns a copy of v with each number changed.
func mapNumbers(v any, change func(json.Number) json.Number) any {
	switch v := v.(type) {
	case json.Number:
		return change(v)
	case []any:
		items := []any{}
		for _, item := range v {
			items = append(items, mapNumbers(item, change))
		}
		return items
	case map[string]any:
		members := map[string]any{}
		for key, member := range v {
			members[key] = mapNumbers(member, change)
		}
		return members
	}
	return v
}

func askStile(t *testing.T, c *call) outcome {
	expression, err := jmespath.Compile(c.text)
	if err != nil {
		return outcome{failed: true}
	}
	result, err := expression.Search(t.Context(), variables([]*call{c}))
	if err != nil {
		return outcome{failed: true}
	}
	return outcome{value: decode(t, string(result))}
}

// askKyverno runs many calls in one command. That prints each answer before it
// starts the next call, so a panic belongs to the first call without one.
func askKyverno(t *testing.T, calls []*call) (outcomes []outcome) {
	const batchSize = 300
	folder := t.TempDir()
	for len(outcomes) < len(calls) {
		batch := calls[len(outcomes):min(len(outcomes)+batchSize, len(calls))]
		args := []string{"jp", "query", "--compact", "--input", "input.json"}
		for _, c := range batch {
			// An error would end the command, but [] turns it into null. to_string fails on what JSON cannot hold.
			args = append(args, "[to_string(["+c.text+"])][]")
		}
		output, log := kyverno.Run(t, folder, map[string][]byte{"input.json": variables(batch)}, args...)
		answers := readAnswers(t, string(output))
		outcomes = append(outcomes, answers...)
		if len(answers) < len(batch) {
			require.Contains(t, string(log), "panic: ", "kyverno stopped at %s", batch[len(answers)].text)
			outcomes = append(outcomes, outcome{failed: true, crashed: true})
		}
	}
	return outcomes
}

func readAnswers(t *testing.T, output string) (answers []outcome) {
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "# ") {
			continue
		}
		var printed []string
		require.NoError(t, json.Unmarshal([]byte(line), &printed), line)
		if printed == nil {
			answers = append(answers, outcome{failed: true})
		} else {
			answers = append(answers, outcome{value: decode(t, printed[0]).([]any)[0]})
		}
	}
	return answers
}

// pair is a call with both its outcomes.
type pair struct {
	*call
	kyverno, stile outcome
}

// argument returns the text of an argument that is a string.
func (c *call) argument(i int) (text string) {
	if i >= len(c.args) || json.Unmarshal([]byte(c.args[i]), &text) != nil {
		return ""
	}
	return text
}

func (c *call) readsClock() bool {
	return strings.HasPrefix(c.function, "time_now") || (c.function == "time_since" && c.argument(2) == "")
}

// isEqual allows for the clock and for chance. A panic equals nothing.
func (p pair) isEqual() bool {
	theirs, _ := p.kyverno.value.(string)
	ours, _ := p.stile.value.(string)
	switch {
	case p.kyverno.failed || p.stile.failed:
		return p.kyverno.failed && !p.kyverno.crashed && p.stile.failed
	case p.function == "random":
		return matchesWhole(p.argument(0), theirs) && matchesWhole(p.argument(0), ours)
	case p.readsClock():
		return areClose(theirs, ours)
	}
	return reflect.DeepEqual(p.kyverno.value, p.stile.value)
}

// matchesWhole reads a pattern as Kyverno's random does, without Perl's extensions.
func matchesWhole(pattern, text string) bool {
	tree, err := syntax.Parse(pattern, syntax.POSIX)
	return err == nil && regexp.MustCompile(`^(?:`+tree.String()+`)$`).MatchString(text)
}

// areClose takes two times or two durations.
func areClose(a, b string) bool {
	const tolerance = 10 * time.Minute
	seconds := func(text string) (float64, bool) {
		if instant, err := time.Parse(time.RFC3339, text); err == nil {
			return float64(instant.Unix()), true
		}
		d, err := time.ParseDuration(text)
		return d.Seconds(), err == nil
	}
	x, isX := seconds(a)
	y, isY := seconds(b)
	return isX && isY && max(x-y, y-x) < tolerance.Seconds()
}
