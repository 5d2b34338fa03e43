package commands

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/stile-policy/stile/webhook/internal/cli/replay"
)

func enterChange(t *testing.T) {
	t.Chdir(t.TempDir())
	rule := func(name, names, body string) string {
		return fmt.Sprintf("---\n{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: %s}, spec: {background: false, rules: [{name: r, match: {any: [{resources: {kinds: [ConfigMap], names: [%s]}}]}, %s}]}}\n", name, names, body)
	}
	const deny, mark = "validate: {failureAction: Enforce, message: no way, deny: {}}", "mutate: {patchStrategicMerge: {data: {in: '{{ request.object.metadata.namespace }}%s'}}}"
	unchanged := rule("same", "'*'", "mutate: {patchStrategicMerge: {data: {same: a}}}")
	require.NoError(t, os.WriteFile("old.yaml", []byte(unchanged+rule("ban", "freed", deny)+rule("mark", "marked", fmt.Sprintf(mark, ""))), 0o600))
	require.NoError(t, os.WriteFile("new.yaml", []byte(unchanged+rule("ban", "banned", deny)+rule("mark", "marked", fmt.Sprintf(mark, "-2"))+
		rule("audit", "audited", "validate: {deny: {}}")+
		rule("fixed", "fixed", "validate: {failureAction: Enforce, deny: {conditions: {all: [{key: '{{ request.oldObject.data }}', operator: NotEquals, value: a}]}}}")+
		rule("asks", "asked", "context: [{name: c, configMap: {name: c, namespace: a}}], validate: {failureAction: Enforce, pattern: {data: '{{ c.data }}'}}")), 0o600))
}

func replayed(t *testing.T, input string) (report replay.Report, run commandRun) {
	run = runLine(t, "replay --before old.yaml --after new.yaml --output-format json -", input)
	require.NoError(t, json.Unmarshal([]byte(run.stdout), &report), run.stderr)
	return report, run
}

func differences(report replay.Report) (all []string) {
	for _, d := range report.Examples {
		all = append(all, fmt.Sprint(d.Change, " ", d.Name, " ", d.Policies))
	}
	return all
}

func configMapJSON(name string) string {
	return `{"kind":"ConfigMap","apiVersion":"v1","metadata":{"name":"` + name + `","namespace":"shop"},"data":{"a":"\"}]"}}`
}

func auditLine(verb, name, part string) string {
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"1","stage":"ResponseComplete","verb":%q,"user":{"username":"admin"},"impersonatedUser":{"username":"ann"},`+
		`"objectRef":{"resource":"configmaps","namespace":"shop","name":%q,"apiVersion":"v1"},%q:%s}`+"\n", verb, name, part, strings.Replace(configMapJSON(name), `,"namespace":"shop"`, "", 1))
}

func TestReplayReadsEveryFormatAlike(t *testing.T) {
	enterChange(t)
	each := func(separator string, write func(name string) string) string {
		return strings.Join([]string{write("banned"), write("plain"), write("freed"), write("marked")}, separator)
	}
	review := func(name string) string {
		return `{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","request":{"uid":"1","kind":{"version":"v1","kind":"ConfigMap"},"operation":"CREATE","namespace":"shop","name":"` + name + `","object":` + configMapJSON(name) + "}}"
	}
	audit := each("", func(name string) string { return auditLine("create", name, "requestObject") })
	list := `{"apiVersion":"v1","items":[` + each(",", configMapJSON) + `],"kind":"List","metadata":{}}`
	var pretty, zipped bytes.Buffer
	require.NoError(t, json.Indent(&pretty, []byte(list), "", "  "))
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, audit)
	require.NoError(t, zipper.Close())
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(audit, "\n", "\r\n"))
	require.NoError(t, err)
	for name, input := range map[string]string{
		"audit": audit, "gzip": zipped.String(), "UTF-16": wide, "List": list, "pretty": pretty.String(), "array": "[" + each(",\n", review) + "]",
		"typed list": `{"kind":"ConfigMapList","apiVersion":"v1","items":[` + strings.ReplaceAll(each(",", configMapJSON), `"kind":"ConfigMap","apiVersion":"v1",`, "") + "]}",
		"decisions": "time=1 level=INFO msg=\"ready {\"\n" + each("\n", func(name string) string {
			return `[pod/stile] {"version":1,"phase":"validate","outcome":"allowed","kind":"ConfigMap","review":` + review(name) + "}"
		}),
		"YAML": "# dump\n---\n" + each("\n---\n", configMapJSON),
		"YAML List": "apiVersion: v1\nitems:\n" + each("", func(name string) string {
			return "- apiVersion: v1\n  kind: ConfigMap\n  metadata:\n    finalizers:\n    - a\n    name: " + name + "\n"
		}) + "kind: List\nmetadata: {}\n",
	} {
		report, run := replayed(t, input)
		assert.Equal(t, []string{"denied banned [ban]", "allowed freed [ban]", "mutated marked [mark]"}, differences(report), name)
		assert.Equal(t, [3]int{4, 0, 1}, [3]int{report.Requests, report.Bad, run.status}, name)
	}
}

func TestReplayGoesOnPastBadLines(t *testing.T) {
	enterChange(t)
	good := auditLine("create", "banned", "requestObject")
	report, run := replayed(t, good[40:]+good[:len(good)-9]+"\nnot JSON\n{}\n\n"+`{"a":"`+strings.Repeat("x", 9<<20)+"\"}\n"+strings.Repeat(good, 2000)+auditLine("get", "banned", "responseObject"))
	assert.Equal(t, 5, report.Bad)
	assert.Contains(t, run.stderr, "<stdin>:6: warning: longer than the limit")
	assert.Equal(t, []replay.Group{{Name: "ann", Changes: replay.Counts{replay.Denied: 2000}}}, report.ByUser)
	assert.Equal(t, 7, report.Examples[0].Line)
	assert.NotEmpty(t, report.Costs)
}

func TestReplayTellsWhatItCannotKnow(t *testing.T) {
	enterChange(t)
	report, _ := replayed(t, auditLine("patch", "banned", "responseObject")+auditLine("patch", "banned", "requestObject")+
		auditLine("update", "fixed", "requestObject")+auditLine("create", "asked", "requestObject")+auditLine("create", "audited", "requestObject"))
	assert.Equal(t, []string{"audited audited [audit]", "uncertain banned [ban]", "uncertain fixed [fixed]", "uncertain asked [asks]"}, differences(report))
	assert.Equal(t, map[string]int{"the log does not have their objects": 1}, report.Omitted)
}

func TestReplayExitsAsDiffDoes(t *testing.T) {
	enterChange(t)
	const line = "replay --before old.yaml --after new.yaml "
	for _, c := range []struct {
		flags, name string
		want        int
	}{
		{"-", "plain", 0}, {"-", "audited", 0}, {"- --fail-on audited", "audited", 1}, {"- --fail-on denied", "freed", 0}, {"- --fail-on bad-lines", `"`, 2},
		{"- --examples 10000", "plain", 0}, {"- --examples 10001", "plain", 2}, {"absent.log", "plain", 2}, {"- --nope", "plain", 2}, {"- --fail-on deny", "plain", 2},
	} {
		assert.Equal(t, c.want, runLine(t, line+c.flags, configMapJSON(c.name)).status, c)
	}
}

func TestReplayIsNotBlindedByALookupOnBothSides(t *testing.T) {
	enterChange(t)
	require.NoError(t, os.Rename("new.yaml", "old.yaml"))
	old, err := os.ReadFile("old.yaml")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("new.yaml", bytes.ReplaceAll(old, []byte("[banned]"), []byte("[asked]")), 0o600))
	report, run := replayed(t, auditLine("create", "asked", "requestObject"))
	assert.Equal(t, []string{"uncertain asked [ban]"}, differences(report))
	assert.Equal(t, [2]int{1, 1}, [2]int{report.Unanswered, run.status})
}

func TestADamagedFirstLineLosesNoOther(t *testing.T) {
	enterChange(t)
	for _, first := range []string{"{", "Warning: stream reset", `[{"a":1}]}`} {
		for _, prefix := range []string{"", "[pod/a/b] 2026-01-01T00:00:00Z "} {
			report, _ := replayed(t, first+"\n"+strings.Repeat(prefix+auditLine("create", "banned", "requestObject"), 3))
			assert.Equal(t, [2]int{3, 1}, [2]int{report.Requests, report.Bad}, prefix+first)
		}
	}
}

func TestReplayWritesMarkupAsItIs(t *testing.T) {
	enterChange(t)
	_, run := replayed(t, strings.Replace(auditLine("create", "banned", "requestObject"), `"ann"`, `"<a&b>"`, 1))
	assert.Contains(t, run.stdout, `"user": "<a&b>"`)
}

func TestReplayDoesNotCallAnUpdateDeniedThatMayBeExcused(t *testing.T) {
	enterChange(t)
	const rule = `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: ban}, spec: {rules: [{name: r,
  match: {any: [{resources: {kinds: [ConfigMap]}}]}, validate: {failureAction: %s, allowExistingViolations: %t, deny: {}}}]}}`
	for excuses, want := range map[bool]string{true: "uncertain banned [ban]", false: "denied banned [ban]"} {
		writeFixture(t, "old.yaml", fmt.Sprintf(rule, "Audit", excuses))
		writeFixture(t, "new.yaml", fmt.Sprintf(rule, "Enforce", excuses))
		report, _ := replayed(t, auditLine("update", "banned", "requestObject"))
		assert.Equal(t, []string{want}, differences(report))
	}
}
