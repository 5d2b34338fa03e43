package trace

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

func TestStepsNestUntilTheirEnd(t *testing.T) {
	var r Recorder
	r.Begin(Rule, "limits")
	r.Note(Match, "kinds", "pass", "Pod")
	r.End("fail", "no limit")
	r.Note(Rule, "labels", "skip", "")
	assert.Equal(t, []*Step{
		{Type: Rule, Subject: "limits", Outcome: "fail", Detail: "no limit", Steps: []*Step{
			{Type: Match, Subject: "kinds", Outcome: "pass", Detail: "Pod"},
		}},
		{Type: Rule, Subject: "labels", Outcome: "skip"},
	}, r.Steps())
}

func TestTheNilRecorderRecordsNothing(t *testing.T) {
	var r *Recorder
	r.Begin(Rule, "limits")
	r.Note(Match, "kinds", "pass", "")
	r.EndWith(value.True, nil)
	r.End("pass", "")
	assert.Nil(t, r.Steps())
}

func TestEndWith(t *testing.T) {
	for name, c := range map[string]struct {
		hide            bool
		value           value.Value
		err             error
		outcome, detail string
	}{
		"a value":          {value: value.MustParse(`{"a": [1]}`), detail: `{"a":[1]}`},
		"an error":         {err: errors.New("no such key"), outcome: "error", detail: "no such key"},
		"a Secret's value": {hide: true, value: value.OfString("hunter2"), detail: "(hidden)"},
		"a Secret's error": {hide: true, err: errors.New("hunter2 is no number"), outcome: "error", detail: "(hidden)"},
		"a huge value":     {value: value.OfString(strings.Repeat("x", 1<<20)), detail: "a large string"},
	} {
		r := Recorder{HideValues: c.hide}
		r.Begin(Variable, "v")
		r.EndWith(c.value, c.err)
		assert.Equal(t, []*Step{{Type: Variable, Subject: "v", Outcome: c.outcome, Detail: c.detail}}, r.Steps(), name)
	}
}

func TestALongValueIsCutBetweenCharacters(t *testing.T) {
	shown := new(Recorder).Show(value.OfString(strings.Repeat("é", maxValue)))
	assert.True(t, utf8.ValidString(shown))
	assert.True(t, strings.HasSuffix(shown, "é…"))
	assert.LessOrEqual(t, len(shown), maxValue+len("…"))
}

func TestALongTraceSaysOnceThatItIsCut(t *testing.T) {
	var r Recorder
	for range maxSteps + 5 {
		r.Note(Element, "", "pass", "")
	}
	require.Len(t, r.Steps(), maxSteps+1)
	assert.Equal(t, Omitted, r.Steps()[maxSteps].Type)
}
