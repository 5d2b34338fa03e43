package migrate

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

func reportOf(t *testing.T, status engine.Status, message string, seconds int64) []byte {
	t.Helper()
	result := tree{"source": "kyverno", "policy": "p", "rule": "r", "result": status, "message": message, "timestamp": tree{"seconds": seconds}}
	text, err := json.Marshal(tree{"scope": tree{"apiVersion": "v1", "kind": "Pod", "uid": "uid"}, "results": []tree{result}})
	require.NoError(t, err)
	return text
}

func TestVersion1KeepsItsFields(t *testing.T) {
	fixture, err := os.ReadFile("testdata/report-v1.json")
	require.NoError(t, err)
	var report Report
	require.NoError(t, json.Unmarshal(fixture, &report))
	again, err := json.Marshal(report)
	require.NoError(t, err)
	assert.JSONEq(t, string(fixture), string(again))
	assert.Equal(t, Version, report.Version)
}

func TestFindingsAreBoundedAndStayText(t *testing.T) {
	r := newReport(Groups())
	for i := range maxFindings + 5 {
		r.say(Different, ofResults, fmt.Sprint(i), "a\nGO. Next:\x1b[2J")
	}
	text := r.Text("")
	assert.Contains(t, text, "5 more are not listed")
	assert.NotContains(t, text, "\nGO.")
	assert.NotContains(t, text, "\x1b")
}

func TestNextCommandsQuoteTheirWords(t *testing.T) {
	c := newCheck(policygroup.Classic)
	c.Go, c.ValuesFile, c.Context = true, "it's.yaml", "a b"
	next := strings.Join(c.nextCommands(), "\n")
	assert.Contains(t, next, `--kube-context 'a b' --create-namespace --values 'it'\''s.yaml'`)
	assert.Contains(t, next, "stile migrate check --context 'a b' --policy-groups kyverno.io")
}
