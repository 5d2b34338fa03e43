package podsecurity

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

func TestCompileReportsProblems(t *testing.T) {
	excluding := func(exclusion string) string { return `{level: baseline, exclude: [` + exclusion + `]}` }
	for _, test := range []struct {
		rule, want string
		isWarning  bool
	}{
		{rule: `{}`, want: `needs "level"`},
		{rule: `{level: ""}`, want: `enforces restricted`, isWarning: true},
		{rule: `{version: latest}`, want: `enforces restricted`, isWarning: true},
		{rule: `{level: Baseline}`, want: `"Baseline" is not a value of "level"`},
		{rule: `{level: baseline, excludes: []}`, want: `unknown field "excludes"`},
		{rule: `{level: baseline, version: "1.29"}`, want: `is not a version`},
		{rule: `{level: baseline, version: v1.029}`, want: `is not a version`},
		{rule: `{level: baseline, version: v1.29.1}`, want: `is not a version`},
		{rule: excluding(`null`), want: `"exclude" needs`},
		{rule: excluding(`{images: [a]}`), want: `needs "controlName"`},
		{rule: excluding(`{controlName: Ports}`), want: `"Ports" is not a value`},
		{rule: excluding(`{controlName: Volume Types}`), want: `not a control of the baseline level`},
		{rule: excluding(`{controlName: Capabilities}`), want: `needs "images"`},
		{rule: excluding(`{controlName: Sysctls, images: [a]}`), want: `cannot have "images"`},
		{rule: excluding(`{controlName: Sysctls, values: [a]}`), want: `needs "restrictedField"`},
		{rule: excluding(`{controlName: Sysctls, restrictedField: a}`), want: `needs "values"`},
		{rule: excluding(`{controlName: Sysctls, restrictedField: "a[0]", values: [a]}`), want: `matches no field`, isWarning: true},
	} {
		var report cursor.Report
		Compile(cursor.Detached(parse(t, test.rule), &report))
		require.Equal(t, 1, report.Count(), test.rule)
		assert.Contains(t, report.FirstMessage(), test.want, test.rule)
		assert.Equal(t, test.isWarning, !report.Failed(), test.rule)
	}
}

func TestControlsAndChecksAgree(t *testing.T) {
	lowest := map[string]level{}
	for _, check := range checks {
		if _, seen := lowest[check.control]; !seen && check.control != "" {
			lowest[check.control] = check.level
		}
	}
	require.Len(t, controls, len(lowest))
	for name, control := range controls {
		assert.Equal(t, lowest[name], control.level, name)
	}
}
