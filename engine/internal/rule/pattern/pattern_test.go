package pattern

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

func flow(t *testing.T, text string) value.Value {
	parsed, err := source.ParseValue(text)
	require.NoError(t, err, text)
	return parsed
}

// check checks an object against a pattern, whose variables give the holes in turn.
func check(t *testing.T, pattern, object string, holes ...value.Value) (Outcome, *Checker, error) {
	var report cursor.Report
	compiled := Compiler{Holes: new(template.Holes)}.Compile(cursor.Detached(flow(t, pattern), &report))
	require.False(t, report.Failed(), pattern)
	checker := &Checker{Arena: new(value.Arena), Meter: new(budget.Meter), Holes: holes}
	checker.Meter.Start(t.Context(), checker.Arena)
	outcome, err := checker.Check(compiled, flow(t, object))
	return outcome, checker, err
}

func TestLeavesMeanTheSameWrittenOrFromAVariable(t *testing.T) {
	for _, c := range []struct{ leaf, passes, fails string }{
		{`'?*'`, `[a, 0, false]`, `['', null, {}]`},
		{`'!*:latest'`, `['a:1']`, `['a:latest', null]`},
		{`'a | b*'`, `[a, bc, [a, b]]`, `[ab, [a, c]]`},
		{`'>1 & <=3'`, `[1.5, 3, '2']`, `[1, 4, two, null]`},
		{`'<1Gi'`, `[1G, 1023Mi, null]`, `[1024Mi, lots]`},
		{`'>=1h'`, `[60m, 3600s]`, `[59m]`},
		{`'!1Gi'`, `[1G, lots]`, `[1024Mi]`},
		{`'-1.5-10'`, `[-1.5, 10]`, `[-2, 11]`},
		{`'1Mi!-1Gi'`, `[1Ki, 2Gi]`, `[1Mi, 1Gi, lots]`},
		{`'>a'`, `['>a']`, `[b]`},
		{`2`, `[2, 2.0, '2']`, `[3, '2.0', true]`},
		{`0.5`, `[0.5, '0.50']`, `[1, half]`},
		{`false`, `[false]`, `[true, 'false', null]`},
		{`'false'`, `[false, 'false']`, `[true]`},
		{`null`, `[null, '', 0, false]`, `[a, 1, true, {}]`},
	} {
		for want, values := range map[Outcome]string{Pass: c.passes, Fail: c.fails} {
			for _, v := range flow(t, values).Items() {
				for _, leaf := range []string{c.leaf, "'{{ leaf }}'"} {
					outcome, _, err := check(t, "{k: "+leaf+"}", "{k: "+v.String()+"}", flow(t, c.leaf))
					assert.NoError(t, err)
					assert.Equal(t, want, outcome, "%s as %s on %s", c.leaf, leaf, v)
				}
			}
		}
	}
}

func TestAnchorsAndShapes(t *testing.T) {
	for _, c := range []struct {
		pattern, object string
		want            Outcome
		mismatches      []string
	}{
		{`{(a): 1, b: 2}`, `{a: 1, b: 2}`, Pass, nil},
		{`{(a): 1, b: 2}`, `{a: 1, b: 3}`, Fail, []string{"/b: 2"}},
		{`{(a): 1, b: 2}`, `{a: 0, b: 3}`, Skip, nil},
		{`{(a): 1, b: 2}`, `{b: 3}`, Skip, nil},
		{`{l: [{(a): 1, b: 2}]}`, `{l: [{a: 0}, {a: 1, b: 2}]}`, Pass, nil},
		{`{l: [{(a): 1, b: 2}]}`, `{l: [{a: 0}]}`, Skip, nil},
		{`{l: [{<(a): 1}], b: 2}`, `{l: [{a: 0}], b: 3}`, Skip, nil},
		{`{l: [{<(a): 1}], b: 2}`, `{l: [{a: 1}], b: 3}`, Fail, []string{"/b: 2"}},
		{`{=(a): 1, ^(l): [{b: 2}]}`, `{}`, Pass, nil},
		{`{=(a): 1}`, `{a: 2}`, Fail, []string{"/a: 1"}},
		{`{X(a): null}`, `{a: null}`, Fail, []string{"/a: no such field"}},
		{`{^(l): [{b: 2}, {b: 3}]}`, `{l: [{b: 3}, {b: 1}, {b: 2}]}`, Pass, nil},
		{`{^(l): [{b: 2}, {b: 3}]}`, `{l: [{b: 2}]}`, Fail, []string{"/l: an item that matches the pattern"}},
		{`{^(l): [{b: 2}]}`, `{l: {b: 2}}`, Fail, []string{"/l: a list"}},
		{`{a: '*', b: {c: 1}, d: [e], f: ''}`, `{a: null, b: 1, d: e, f: g}`, Fail,
			[]string{"/a: any value", "/b: an object", "/d: a list", "/f: an empty value"}},
		{`{l: [{a/b~: 1}]}`, `{l: [{}, {a/b~: 1}, {}]}`, Fail, []string{"/l/0/a~1b~0: 1", "/l/2/a~1b~0: 1"}},
		{`{l: [[a], [b]]}`, `{l: [[a], [b], [c]]}`, Pass, nil},
		{`{l: [[a], [b]]}`, `{l: [[a]]}`, Fail, []string{"/l: as many items as the pattern has"}},
		{`{metadata: {labels: {'t-*': ok}}}`, `{metadata: {labels: {t-1: ok, t-2: bad, u: bad}}}`, Fail, []string{"/metadata/labels/t-2: ok"}},
		{`{metadata: {labels: {'t-*': ok}}}`, `{metadata: {labels: {}}}`, Fail, []string{"/metadata/labels/t-*: ok"}},
		{`{metadata: {labels: {a: true}}}`, `{metadata: {labels: {a: 'true'}}}`, Pass, nil},
		{`{metadata: {labels: {a: true}}}`, `{metadata: {labels: {a: 'false'}}}`, Fail, []string{"/metadata/labels/a: true"}},
		{`{metadata: {labels: {'(t-*)': ok}}}`, `{metadata: {labels: {t-1: bad, t-2: ok}}}`, Pass, nil},
		{`{data: {'t-*': ok}}`, `{data: {t-1: ok}}`, Fail, []string{"/data/t-*: ok"}},
	} {
		outcome, checker, err := check(t, c.pattern, c.object)
		require.NoError(t, err)
		var mismatches []string
		for _, mismatch := range checker.Mismatches {
			mismatches = append(mismatches, mismatch.Path+": "+mismatch.Expected())
		}
		assert.Equal(t, c.want, outcome, "%s on %s", c.pattern, c.object)
		assert.Equal(t, c.mismatches, mismatches, "%s on %s", c.pattern, c.object)
	}
}

func TestPartsFromVariables(t *testing.T) {
	for _, c := range []struct {
		pattern, hole string
		want          Outcome
		isError       bool
	}{
		{`{'{{ v }}': {b: '?*'}}`, `a`, Pass, false},
		{`{'{{ v }}': {b: '?*'}}`, `[a]`, Fail, true},
		{`{a: '{{ v }}'}`, `{X(b): null}`, Fail, false},
		{`{a: '{{ v }}'}`, `{b: '{{ text }}'}`, Pass, false},
		{`{a: '{{ v }}'}`, `{+(b): 1}`, Fail, true},
		{`{a: '{{ v }}'}`, `{^(b): [1]}`, Fail, true},
	} {
		outcome, _, err := check(t, c.pattern, `{a: {b: '{{ text }}'}}`, flow(t, c.hole))
		assert.Equal(t, c.want, outcome, c.hole)
		assert.Equal(t, c.isError, err != nil, c.hole)
	}
}

func TestKyvernosPaths(t *testing.T) {
	for want, mismatch := range map[string]Mismatch{
		"/labels/a/b~/": {Path: "/labels/a~1b~0"},
		"/labels/":      {Path: "/labels/app", Want: WantPresent},
		"/":             {},
	} {
		assert.Equal(t, want, string(mismatch.AppendKyvernoPath(nil)))
	}
}
