package replay

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func replayOf(t *testing.T, input string) Report {
	r := Start(t.Context(), sideOf(t), sideOf(t, denyAll), 1)
	require.NoError(t, r.Read("log", strings.NewReader(input)))
	return r.Finish()
}

func TestADecisionLogIsReadPastOtherAndBadLines(t *testing.T) {
	report := replayOf(t, strings.Join([]string{
		"\uFEFF" + decision + "\r", `{"time":"now","msg":"serving"}`, "time=now level=INFO msg={x}", "[pod/a/b] 2026-01-01T00:00:00Z " + decision,
		decision[:20], strings.Replace(decision, "1", "2", 1), strings.Repeat("x", maxRecordBytes+1), decision,
	}, "\n"))
	assert.Equal(t, 3, report.Changes[Denied])
	assert.Equal(t, map[string]int{string(otherProgram): 2}, report.Omitted)
	assert.Equal(t, "[log:5 log:6 log:7]", fmt.Sprint(report.BadLines))
	for i, cause := range []string{"not a whole JSON object", "a decision of version 2, and this Stile reads version 1", "longer than the limit of 8 MiB"} {
		assert.Equal(t, cause, report.BadLines[i].Cause)
	}
}

func TestALineInAnotherEncodingIsBad(t *testing.T) {
	latin1, utf16 := strings.Replace(decision, `{"`, "{\"\xe9\":0,\"", 1), strings.Join(strings.Split(decision, ""), "\x00")
	report := replayOf(t, decision+"\n"+latin1+"\n"+utf16)
	assert.Equal(t, "[log:2 log:3]", fmt.Sprint(report.BadLines))
	for _, line := range report.BadLines {
		assert.Contains(t, line.Cause, "save it as UTF-8")
	}
}

func TestATypedListNamesItsItems(t *testing.T) {
	var items []string
	for _, each := range splitAll([]byte("{\n" + `"kind":"PodList","apiVersion":"v1","items":[{},{"apiVersion":"v2"},{"kind":"Node"}]}`)).records {
		items = append(items, string(each.text))
	}
	assert.Equal(t, []string{`{"kind":"Pod","apiVersion":"v1"}`, `{"kind":"Pod","apiVersion":"v2"}`, `{"kind":"Node"}`}, items)
}

func TestARecordOverTheLimitCostsOnlyItself(t *testing.T) {
	lines := strings.Repeat(`"`+strings.Repeat("x", 1<<10)+"\",\n", maxRecordBytes>>10)
	for name, input := range map[string]string{
		"JSON": `[{"a":[` + lines + `0]},` + deployment + "]",
		"YAML": "a: [\n" + lines + "]\n---\n" + deployment,
	} {
		read := splitAll([]byte(input))
		assert.Equal(t, []string{"1: " + tooLong}, read.bad, name)
		assert.Len(t, read.records, 1, name)
	}
}

func TestNestingPastTheEnginesLimitIsABadLine(t *testing.T) {
	deep := strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)
	report := replayOf(t, strings.Replace(auditEvent, "null", deep, 1)+"\n"+auditEvent+"\n"+auditEvent+"\n")
	assert.Equal(t, [2]int{2, 1}, [2]int{report.Requests, report.Bad})
}

func TestTheSummaryIsBounded(t *testing.T) {
	s := newSummary(3)
	for line := range maxGroups + 7 {
		at := Place{Line: line}
		s.bad(at, "")
		s.differs(Difference{Change: Denied, Place: at, Namespace: fmt.Sprint(line), User: strings.Repeat("u", maxNameBytes+line%2)})
	}
	policy := sideOf(t, denyAll).set
	for compiled := range policy.All() {
		for rule := range maxCosts + 1 {
			s.costs[ruleKey{compiled, fmt.Sprint(rule)}] = cost{1, 1}
		}
	}
	report := s.report()
	assert.Len(t, report.BadLines, maxBadLines)
	assert.Equal(t, maxGroups+7, report.Bad)
	assert.Len(t, report.ByNamespace, maxGroups+1)
	assert.Equal(t, Group{others, Counts{Denied: 7}}, report.ByNamespace[0])
	assert.Equal(t, []Group{{strings.Repeat("u", maxNameBytes), Counts{Denied: maxGroups + 7}}}, report.ByUser)
	assert.Len(t, report.Examples, 3)
	assert.Len(t, report.Costs, maxCosts)
}
