package conformance

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/suite"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// mustFail gives the reason for which each case under cli/test-fail fails.
//
// Two cases there have none, and must pass: their one row expects a Namespace
// with a forbidden label to fail, which it does. The kyverno command passes
// both with that row Ok, and Kyverno's own CI does not run them.
var mustFail = map[string]string{
	"cli/test-fail/missing-policy":        "the test has no such policy",
	"cli/test-fail/missing-rule":          "the policy has no such rule",
	"cli/test-fail/missing-resource":      "the test has no such resource",
	"cli/test-fail/invalid-ns":            "",
	"cli/test-fail/invalid-ns-deprecated": "",
}

// notAllOk returns the cases that the kyverno command does not pass with every row Ok.
func notAllOk(t *testing.T) map[string]bool {
	cases := map[string]bool{}
	for _, fields := range readTable(t, filepath.Join(corpus, "kyverno-1.17.1.tsv"), 4) {
		cases[fields[0]] = true
	}
	return cases
}

func rowKey(name, line, subject string) string { return name + ":" + line + " " + subject }

// excusedRows returns the keys of the rows whose expectations are wrong, or that need a feature which is refused by name.
func excusedRows(t *testing.T, doubted map[string]bool) map[string]bool {
	rows := map[string]bool{}
	for _, fields := range readTable(t, "excused.tsv", 4) {
		assert.True(t, doubted[fields[0]], "%s cannot be excused: Kyverno passes it with every row Ok", fields[0])
		assert.NotEmpty(t, fields[3], "%s is excused without evidence", fields[0])
		rows[rowKey(fields[0], fields[1], fields[2])] = true
	}
	return rows
}

func runCorpus(t *testing.T, options suite.Options) []*suite.Case {
	folders := []string{filepath.Join(corpus, "library"), filepath.Join(corpus, "cli"), filepath.Join(corpus, "regressions")}
	manifests, err := files.FindNamed(folders, suite.DefaultFileName)
	require.NoError(t, err)
	require.NotEmpty(t, manifests)
	cases := suite.Run(t.Context(), offline.Disk{}, manifests, options)
	require.GreaterOrEqual(t, len(cases), len(manifests))
	return cases
}

func nameOf(t *testing.T, c *suite.Case) string {
	name, err := filepath.Rel(corpus, filepath.Dir(c.Path))
	require.NoError(t, err)
	return filepath.ToSlash(name)
}

func TestConformanceCases(t *testing.T) {
	needCorpus(t)
	doubted := notAllOk(t)
	excused := excusedRows(t, doubted)
	unused := maps.Clone(excused)
	cases := runCorpus(t, suite.Options{})
	for _, c := range cases {
		name := nameOf(t, c)
		t.Run(name, func(t *testing.T) {
			for _, d := range c.Diagnostics {
				if key := rowKey(name, fmt.Sprint(d.Position.Line), d.Message); !d.Warning {
					delete(unused, key)
					assert.True(t, excused[key], key)
				}
			}
			reason, known := mustFail[name]
			if strings.HasPrefix(name, "cli/test-fail/") {
				require.True(t, known, "mustFail does not say why this case fails")
				require.Equal(t, doubted[name], reason != "", "a case must fail unless Kyverno passes it with every row Ok")
			}
			if reason != "" {
				assert.True(t, slices.ContainsFunc(c.Checks, func(check suite.Check) bool { return strings.HasPrefix(check.Failure, reason) }),
					"no row fails because %s", reason)
				return
			}
			for _, check := range c.Checks {
				if key := rowKey(name, fmt.Sprint(check.Position.Line), check.Subject()); check.Failure != "" {
					delete(unused, key)
					assert.True(t, excused[key], "%s: %s", key, check.Failure)
				}
			}
		})
	}
	assert.Empty(t, unused, "these rows of excused.tsv do not fail")
	summary := suite.Summarize(cases)
	t.Logf("%d cases with %d tests ran, and %d rows are excused", summary.Cases, summary.Checks, len(excused))
}

// TestConformanceLenient holds --lenient to the kyverno command's exit status.
func TestConformanceLenient(t *testing.T) {
	needCorpus(t)
	cases := runCorpus(t, suite.Options{Lenient: true})
	for _, c := range cases {
		name := nameOf(t, c)
		if c.Diagnostics.Err() == nil { // TestConformanceCases holds the others to the list.
			assert.Equal(t, name != "cli/test-fail/missing-policy", c.Passed(), name)
		}
	}
}
