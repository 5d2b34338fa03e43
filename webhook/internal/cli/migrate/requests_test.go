package migrate

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func at(second int) string {
	return time.Date(2026, 1, 1, 0, 0, second, 0, time.UTC).Format(time.RFC3339)
}

func decided(second int, name, outcome string) string {
	return fmt.Sprintf(`{"version":1,"time":%q,"phase":"validate","outcome":%q,"operation":"CREATE","kind":"Pod","namespace":"shop","name":%q,"user":"u",`+
		`"review":{"request":{"resource":{"group":"","version":"v1","resource":"pods"}}}}`+"\n", at(second), outcome, name)
}

func audited(second int, name, deniedBy, mutatedBy string) string {
	status := `{"code":201}`
	if deniedBy != "" {
		status = fmt.Sprintf(`{"code":400,"message":%q}`, `admission webhook "`+deniedBy+`" denied the request: no`)
	}
	call := fmt.Sprintf(`{"configuration":"kyverno-resource-mutating-webhook-cfg","webhook":%q,"mutated":true}`, mutatedBy)
	return fmt.Sprintf(`{"auditID":"%d%s%s","stage":"ResponseComplete","verb":"create","user":{"username":"u"},"objectRef":{"resource":"pods","namespace":"shop","name":%[2]q},`+
		`"responseStatus":%[4]s,"requestReceivedTimestamp":%[5]q,"stageTimestamp":%[5]q,"annotations":{"mutation.webhook.admission.k8s.io/round_0_index_0":%[6]q}}`+"\n",
		second, name, deniedBy, status, at(second), call)
}

func TestRequests(t *testing.T) {
	const validate, mutate = "validate.kyverno.svc-fail", "mutate.kyverno.svc-fail"
	for name, test := range map[string]struct {
		decisions, events, want string
		counts                  RequestCounts
		groups                  []string
	}{
		"both deny":           {decided(10, "a", "denied"), audited(10, "a", validate, ""), "", RequestCounts{Same: 1}, nil},
		"only Stile denies":   {decided(10, "a", "denied"), audited(10, "a", "", ""), "Stile would have denied", RequestCounts{Different: 1}, nil},
		"only Kyverno denies": {"", audited(10, "a", "vpol."+validate, ""), "Stile logged no denial", RequestCounts{Different: 1}, nil},
		"before the shadow":   {"", audited(-30, "a", validate, ""), "", RequestCounts{}, nil},
		"another denies":      {decided(10, "a", "allowed"), audited(10, "a", "validate.other.example", ""), "", RequestCounts{RefusedByOthers: 1}, nil},
		"the other group":     {decided(10, "a", "allowed"), audited(10, "a", "vpol."+validate, ""), "", RequestCounts{RefusedByOthers: 1}, []string{policygroup.Classic}},
		"denied early":        {"", audited(10, "a", mutate, ""), "before the shadow judged it", RequestCounts{}, nil},
		"mutated first":       {decided(10, "a", "allowed"), audited(10, "a", "", mutate), "", RequestCounts{Same: 1, MutatedFirst: 1}, nil},
		"mutated again":       {decided(10, "a", "mutated"), audited(10, "a", "", mutate), "already mutated", RequestCounts{Different: 1}, nil},
		"another mutates":     {decided(10, "a", "mutated"), audited(10, "a", "", "other.example"), "Kyverno did not mutate", RequestCounts{Different: 1}, nil},
		"a generated name":    {decided(10, "a-x", "denied"), audited(10, "", validate, ""), "", RequestCounts{Same: 1}, nil},
		"two that differ":     {decided(10, "a", "denied"), audited(10, "a", validate, "") + audited(11, "a", "", ""), "2 requests in the audit log fit", RequestCounts{Unpaired: 1}, nil},
		"two alike":           {decided(10, "a", "denied") + decided(11, "a", "denied"), audited(10, "a", validate, "") + audited(11, "a", validate, ""), "", RequestCounts{Same: 2}, nil},
		"not audited":         {decided(10, "a", "denied"), "", "0 requests in the audit log fit", RequestCounts{Unpaired: 1}, nil},
		"after the audit log": {decided(50, "a", "denied"), "", "", RequestCounts{Outside: 1}, nil},
		"a broken line":       {"", "{\"auditID\": \n", "audit:3", RequestCounts{}, nil},
		"a later version":     {`{"version":2,"phase":"validate"}` + "\n", "", "a decision of version 2", RequestCounts{}, nil},
	} {
		c := newCheck(test.groups...)
		decisions := decided(0, "first", "allowed") + decided(20, "last", "allowed") + `{"msg":"started","version":"0.1.0"}` + "\n" + test.decisions
		c.DecisionLogs = []Log{{"decisions", strings.NewReader(decisions)}}
		c.AuditLogs = []Log{{"audit", strings.NewReader(audited(0, "first", "", "") + audited(20, "last", "", "") + test.events)}}
		c.compareRequests(t.Context())
		test.counts.Same += 2
		test.counts.Decisions = strings.Count(decisions, `"version":1`)
		assert.Equal(t, test.counts, *c.Requests, name)
		assert.Contains(t, blocking(c), test.want, name)
		assert.Equal(t, test.want == "", blocking(c) == "", name)
	}
}

func TestLogsAsPeopleSaveThem(t *testing.T) {
	line := decided(0, "a", "allowed")
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err := writer.Write([]byte(line))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	for text, isRead := range map[string]bool{
		zipped.String(): true, "\uFEFF" + strings.ReplaceAll(line, "\n", "\r\n"): true, "[pod/stile-1/stile] " + at(0) + " " + line: true,
		"": false, "a: b\n": false, "\x00\x01": false, audited(0, "a", "", ""): false,
	} {
		c := newCheck()
		c.DecisionLogs, c.AuditLogs = []Log{{"decisions", strings.NewReader(text)}}, []Log{{"audit", strings.NewReader(audited(0, "a", "", ""))}}
		c.compareRequests(t.Context())
		assert.Equal(t, isRead, blocking(c) == "", "%q: %s", text, blocking(c))
	}
}
