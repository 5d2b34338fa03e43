package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestPatternLeaves(t *testing.T) {
	for _, tc := range []struct {
		leaf          string
		passes, fails []string
	}{
		{`web`, []string{`web`, `[web, web]`}, []string{`Web`, `webs`, `null`, `[web, db]`, `{}`}},
		{`"*"`, []string{`a`, `""`, `0`, `{}`}, []string{`null`}},
		{`"?*"`, []string{`a`, `7`}, []string{`""`, `null`}},
		{`"a?c*"`, []string{`abc`, `aéc-d`}, []string{`ac`}},
		{`"!*:latest"`, []string{`"web:1"`}, []string{`"web:latest"`}},
		{`"a | b"`, []string{`a`, `b`}, []string{`c`}},
		{`"!a & !b"`, []string{`c`}, []string{`a`, `b`}},
		{`">1 & <5 | 9"`, []string{`2`, `9`, `"4"`}, []string{`1`, `5`, `many`}},
		{`">=2"`, []string{`2`, `2.5`}, []string{`1.9`, `null`}},
		{`"<=1Gi"`, []string{`1024Mi`, `1G`, `1000`}, []string{`1025Mi`}},
		{`"500m"`, []string{`"0.5"`}, []string{`"5"`}},
		{`"<90s"`, []string{`1m`}, []string{`2m`, `1h`}},
		{`"1-10"`, []string{`1`, `10`}, []string{`0`, `11`}},
		{`"1!-10"`, []string{`0`, `11`}, []string{`1`, `10`}},
		{`"128Mi-1Gi"`, []string{`512Mi`}, []string{`2Gi`}},
		{`3`, []string{`3`, `"3"`}, []string{`4`, `3.5`, `true`}},
		{`9007199254740993`, []string{`9007199254740993`}, []string{`9007199254740992`}},
		{`false`, []string{`false`}, []string{`true`, `"false"`, `null`}},
		{`"false"`, []string{`false`, `"false"`}, []string{`true`}},
	} {
		policy := podRule(`validate: {pattern: {spec: {v: ` + tc.leaf + `}}}`)
		for want, values := range map[string][]string{"pass": tc.passes, "fail": tc.fails} {
			for _, v := range values {
				assert.Equal(t, want, statuses(create(t, policy, pod("v: "+v))), "%s against %s", v, tc.leaf)
			}
		}
	}
}

func TestAnchors(t *testing.T) {
	const latestPulls = `c: [{(image): "*:latest", pull: Always}]`
	for _, tc := range []struct{ pattern, spec, want string }{
		{`a: 1`, ``, "fail"},
		{`a: {b: 1}`, `a: [{b: 1}]`, "fail"},
		{`c: [{a: 1}]`, `c: [{a: 1}, {a: 2}]`, "fail"},
		{`c: [{a: 1}]`, `c: []`, "pass"},
		{`(a): 1, b: 2`, `a: 1, b: 2`, "pass"},
		{`(a): 1, b: 2`, `a: 1, b: 3`, "fail"},
		{`(a): 1, b: 2`, `a: 0, b: 3`, "skip"},
		{`(a): 1, b: 2`, `b: 3`, "skip"},
		{latestPulls, `c: [{image: "a:1"}, {image: "b:latest", pull: Always}]`, "pass"},
		{latestPulls, `c: [{image: "a:1"}, {image: "b:latest", pull: Never}]`, "fail"},
		{latestPulls, `c: [{image: "a:1"}]`, "skip"},
		{`=(a): {b: 1}`, ``, "pass"},
		{`=(a): {b: 1}`, `a: {b: 1}`, "pass"},
		{`=(a): {b: 1}`, `a: {}`, "fail"},
		{`X(a): "null"`, ``, "pass"},
		{`X(a): "null"`, `a: 1`, "fail"},
		{`X(a): "null"`, `a: null`, "fail"},
		{`^(c): [{a: 1}]`, `c: [{a: 2}, {a: 1}]`, "pass"},
		{`^(c): [{a: 1}]`, `c: [{a: 2}]`, "fail"},
		{`^(c): [{a: 1}]`, ``, "pass"},
		{`^(c): [{a: 1}], b: 2`, `b: 3`, "error"},
		{`^(c): [{a: 1}], b: 2`, `c: [{a: 1}], b: 3`, "fail"},
		{`^(c): [{a: 1}], X(b): "null", d: 1`, `b: 3`, "fail"},
		{`c: [{(a): 1, b: 2}]`, `c: [{b: 2}, {a: 1, b: 3}]`, "fail"},
		{`c: [{(a): 1, b: 2}]`, `c: [{b: 2}, 7, {a: 1}]`, "error"},
		{`c: [{<(image): "corp/*"}], key: team`, `c: [{image: corp/a}], key: team`, "pass"},
		{`c: [{<(image): "corp/*"}], key: team`, `c: [{image: corp/a}]`, "fail"},
		{`c: [{<(image): "corp/*"}], key: team`, `c: [{image: hub/a}]`, "skip"},
		{`low: 2, high: "$(>./../low)"`, `low: 2, high: 3`, "pass"},
		{`low: 2, high: "$(>./../low)"`, `low: 2, high: 2`, "fail"},
	} {
		result := create(t, podRule(`validate: {pattern: {spec: {`+tc.pattern+`}}}`), pod(tc.spec))
		assert.Equal(t, tc.want, statuses(result), "{%s} against {%s}", tc.spec, tc.pattern)
		assert.Equal(t, tc.want == "pass" || tc.want == "skip", result.Allowed())
	}
}

func TestWildcardKeysInMetadata(t *testing.T) {
	policy := podRule(`validate: {pattern: {metadata: {=(annotations): {"=(profile/*)": safe}}}}`)
	for annotations, want := range map[string]string{
		`other: x`:                         "pass",
		`profile/a: safe`:                  "pass",
		`profile/a: open`:                  "fail",
		`profile/a: safe, profile/b: open`: "fail",
	} {
		assert.Equal(t, want, statuses(create(t, policy, podWithMetadata("annotations: {"+annotations+"}"))), annotations)
	}
}

func TestAnyPattern(t *testing.T) {
	for _, tc := range []struct{ alternatives, want, message string }{
		{`{spec: {a: 2}}, {spec: {b: 1}}`, "pass", "validation rule 'r' anyPattern[1] passed."},
		{`{spec: {a: 2}}, {spec: {b: 2}}`, "fail", "validation error: Mend it. rule r[0] failed at path /spec/a/ rule r[1] failed at path /spec/b/"},
		{`{spec: {(a): 2, b: 1}}, {spec: {b: 2}}`, "fail", "rule r[1] failed at path /spec/b/"},
		{`{spec: {(a): 2, b: 1}}, {spec: {(b): 2, a: 1}}`, "skip", "conditional anchor mismatch"},
	} {
		result := create(t, podRule(`validate: {message: Mend it, anyPattern: [`+tc.alternatives+`]}`), pod("a: 1, b: 1"))
		require.Equal(t, tc.want, statuses(result), tc.alternatives)
		assert.Contains(t, result.Rules()[0].Message, tc.message)
	}
}

func TestPatternListsEveryViolation(t *testing.T) {
	policy := podRule(`validate: {message: Mend it., pattern: {spec: {c: [{image: "*:*"}], "x/y": "<3", z: "?*"}}}`)
	rule := create(t, policy, pod(`c: [{image: a}, {image: "b:1"}, {image: c}], "x/y": 4`)).Rules()[0]
	assert.Equal(t, "validation error: Mend it. rule r failed at path /spec/c/0/image/", rule.Message)
	assert.Equal(t, []engine.Violation{
		{Path: "/spec/c/0/image", Found: `"a"`, Expected: "*:*"},
		{Path: "/spec/c/2/image", Found: `"c"`, Expected: "*:*"},
		{Path: "/spec/x~1y", Found: "4", Expected: "<3"},
		{Path: "/spec/z", Expected: "?*"},
	}, rule.Violations)
}
