package top

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
	"github.com/stile-policy/stile/webhook/internal/serving/tally/usage"
)

func fixture(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

func sample(t *testing.T) *usage.Report {
	report, err := decode([]byte(fixture(t, "report-v1.json")))
	require.NoError(t, err)
	return report
}

func shown(t *testing.T, report *usage.Report, limit int) string {
	var out strings.Builder
	(&Query{Sort: "cpu"}).Apply(report)
	text := printer.NewText(&out, printer.Options{})
	text.Top(report, limit)
	require.NoError(t, text.Flush())
	return out.String()
}

func TestTheReportKeepsItsForm(t *testing.T) {
	again, err := json.Marshal(sample(t))
	require.NoError(t, err)
	assert.JSONEq(t, fixture(t, "report-v1.json"), string(again))
	assert.Equal(t, fixture(t, "report.txt"), shown(t, sample(t), 20))
}

func TestAPartialViewOfManyPolicies(t *testing.T) {
	report := sample(t)
	report.IsComplete, report.Replicas[1] = false, usage.Replica{Name: "stile-b", Problem: "it does not answer\x1b[2J"}
	for i := range 3496 {
		report.Policies = append(report.Policies, usage.Policy{ID: usage.ID{Name: fmt.Sprint("p", i)}, State: usage.Unknown})
	}
	text := shown(t, report, 20)
	assert.Less(t, strings.Count(text, "\n"), 40)
	assert.NotContains(t, text, "\x1b")
	for _, want := range []string{"stile-b is MISSING", "Showing 20 of 3500 policies", "3496 unknown", "This view is partial"} {
		assert.Contains(t, text, want)
	}
}

func TestQueries(t *testing.T) {
	const images, team, quota, ingress = "check-images", "require-team", "add-quota", "no-ingress-wildcards"
	for _, test := range []struct {
		query Query
		want  []string
	}{
		{Query{Sort: "matches"}, []string{team, images, quota, ingress}},
		{Query{Sort: "failures"}, []string{team, images, quota, ingress}},
		{Query{Sort: "last-match"}, []string{team, images, quota, ingress}},
		{Query{Sort: "would-deny"}, []string{team, quota, images, ingress}},
		{Query{Sort: "errors"}, []string{images, quota, ingress, team}},
		{Query{Sort: "expiry"}, []string{images, quota, ingress, team}},
		{Query{Sort: "name"}, []string{quota, images, ingress, team}},
		{Query{Sort: "name", Names: []string{"*-team", "add-*"}}, []string{quota, team}},
		{Query{Sort: "name", Names: []string{"shop/*"}}, []string{team}},
		{Query{Sort: "name", Namespaces: []string{"*"}}, []string{team}},
		{Query{Sort: "name", Kinds: []string{"clusterpolicy"}}, []string{quota, ingress}},
		{Query{Sort: "name", Unmatched: true}, []string{quota, ingress}},
		{Query{Sort: "name", Excepted: true}, []string{images}},
	} {
		report := sample(t)
		require.NoError(t, test.query.Check())
		test.query.Apply(report)
		var names []string
		for _, policy := range report.Policies {
			names = append(names, policy.Name)
		}
		assert.Equal(t, test.want, names, "%+v", test.query)
	}
	assert.ErrorContains(t, (&Query{Sort: "size"}).Check(), "--sort must be one of cpu, errors")
	assert.ErrorContains(t, (&Query{Sort: "cpu", Names: []string{"["}}).Check(), "syntax error in pattern")
}

func TestFetchSaysWhatIsWrong(t *testing.T) {
	type answer struct {
		status int
		body   string
	}
	secret := answer{http.StatusOK, fmt.Sprintf(`{"data": {"access-v1.json": %q}}`, base64.StdEncoding.EncodeToString([]byte(fixture(t, "access-v1.json"))))}
	forbidden := answer{http.StatusForbidden, `{"message": "it is forbidden: User \"ann\" cannot"}`}
	for want, answers := range map[string][2]answer{
		"get on secrets named stile-top, in the namespace guard": {forbidden},
		"create on services/proxy named https:stile:443":         {secret, forbidden},
		"check --namespace and --name":                           {{http.StatusNotFound, ""}},
		"was not written by this release":                        {{http.StatusOK, "{}"}},
		"which Stile's leader renews, was refused":               {secret, {http.StatusForbidden, `{"message": "old"}`}},
		"at the Service https:stile:443: no endpoints":           {secret, {http.StatusServiceUnavailable, `{"message": "no endpoints"}`}},
		"the report has version 2":                               {secret, {http.StatusOK, `{"version": 2}`}},
		"reading Stile's report":                                 {secret, {http.StatusOK, "<html>"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			client := kubetest.Connect(t, func(r *http.Request) (int, string) {
				if r.URL.Path == "/api/v1/namespaces/guard/secrets/stile-top" {
					return answers[0].status, answers[0].body
				}
				assert.Equal(t, "/api/v1/namespaces/guard/services/https:stile:443/proxy/top/v1", r.URL.Path)
				return answers[1].status, answers[1].body
			})
			_, err := Installation{client, "guard", "stile"}.Fetch(t.Context())
			assert.ErrorContains(t, err, want)
		})
	}
}
