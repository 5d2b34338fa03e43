package replay

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/serving/decisionlog"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

const (
	deployment = `{"kind":"Deployment","apiVersion":"apps/v1","metadata":{"name":"web"},"spec":{"replicas":9007199254740993,"a":["\"}]",null]}}`
	auditEvent = `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"1","stage":"ResponseComplete","requestURI":"/apis?a=b\u0026dryRun=All","verb":"create",` +
		`"user":{"username":"admin"},"impersonatedUser":{"username":"ann"},"responseStatus":{"code":201},` +
		`"objectRef":{"resource":"deployments","namespace":"shop","name":"web","apiGroup":"apps","apiVersion":"v1","subresource":"status"},` +
		`"requestObject":` + deployment + `,"responseObject":` + deployment + `}`
	admissionReview = `{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","request":{"uid":"1","kind":{"version":"v1","kind":"ConfigMap"},"operation":"CREATE",` +
		`"userInfo":{"username":"ci"},"object":{"kind":"ConfigMap","data":{"a":"<b>"}}}}`
	decision = `{"version":1,"phase":"validate","outcome":"denied","review":` + admissionReview + `}`
)

// FuzzLogs takes any input, and a number that picks one of the layouts and one of the encodings.
func FuzzLogs(f *testing.F) {
	sample, err := os.ReadFile("../../serving/decisionlog/testdata/v1.jsonl")
	require.NoError(f, err)
	seeds := []string{
		auditEvent, admissionReview, decision, deployment, string(sample), `{"time":"now","msg":"serving"}`, "{}",
		strings.ReplaceAll(admissionReview, "ConfigMap", "Secret"), strings.Replace(decision, "1", "2", 1),
		strings.Replace(auditEvent, "create", "update", 1), strings.Replace(auditEvent, "create", "patch", 1), strings.Replace(auditEvent, "create", "delete", 1),
		"time=1 level=INFO msg={\n[pod/a/b] 2026-01-01T00:00:00Z " + decision + "\r\n" + auditEvent[:90], string(gzipped(f, auditEvent)[:150]),
		`{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"a"}},{}],"metadata":{}}`, "[" + deployment + ",\n" + auditEvent + "]",
		"apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Pod\n  metadata: {name: a}\n-\n  kind: [\nkind: List\n---\n# c\nkind: Pod\napiVersion: v1\n...\n",
	}
	for i, seed := range seeds {
		f.Add([]byte(seed), uint8(i))
	}
	for form := range len(layouts) * len(encodings) {
		f.Add([]byte(auditEvent), uint8(form))
	}
	before, after := sideOf(f), sideOf(f, denyAll)
	f.Fuzz(func(t *testing.T, input []byte, form uint8) {
		checkAnyInput(t, before, after, input)
		if record, ok := decodeObject(input); ok && utf8.Valid(input) {
			checkLayout(t, input, record, int(form))
			checkLoggedDecision(t, input, record)
			checkMeaning(t, input, record)
		}
	})
}

// checkAnyInput wants each request judged, and the same records from gzip that comes a byte at a time.
func checkAnyInput(t *testing.T, before, after *Side, input []byte) {
	plain := splitAll(input)
	if !bytes.HasPrefix(input, gzipMagic) {
		var unzipped pieces
		unzipped.err = split(iotest.OneByteReader(bytes.NewReader(gzipped(t, string(input)))), unzipped.sink())
		require.Equal(t, plain, unzipped)
	}
	summary := newSummary(1)
	j := newJudge(before, after, summary)
	for _, each := range plain.records {
		j.record(t.Context(), each, Place{Line: each.line})
	}
	summary.absorb(j)
	report := summary.report()
	require.LessOrEqual(t, report.Changes[Denied], report.Requests)
	require.Equal(t, report.Changes[Denied], report.Changes.sum(), "a policy that denies can only deny")
	_, err := json.Marshal(report)
	require.NoError(t, err)
}

func checkMeaning(t *testing.T, input []byte, record object) {
	want, wantErr := referenceReview(record)
	review, _, err := new(entry).reviewOf(input)
	if wantErr != nil {
		require.ErrorContains(t, err, wantErr.Error())
		return
	}
	require.NoError(t, err)
	got, ok := decodeObject(fmt.Appendf(nil, `{"review":%s}`, review))
	require.True(t, ok, "%s", review)
	require.Equal(t, want, got["review"])
}

// layouts each write a record three times.
var layouts = []func(compact, indented string) string{
	func(compact, _ string) string { return strings.Repeat(compact+"\n", 3) },
	func(compact, _ string) string {
		return strings.Repeat("[pod/stile-1/stile] 2026-01-01T00:00:00.1Z "+compact+"\n", 3)
	},
	func(compact, _ string) string { return strings.Repeat("---\n"+compact+"\n", 3) },
	func(_, indented string) string { return strings.Repeat(indented+"\n", 3) },
	func(compact, _ string) string { return "[" + compact + "," + compact + "," + compact + "]" },
	func(_, indented string) string {
		return "{\n\"apiVersion\": \"v1\",\n\"items\": [\n" + indented + ",\n" + indented + ",\n" + indented + "\n],\n\"kind\": \"List\"\n}\n"
	},
}

var encodings = []func(string) (string, error){
	func(text string) (string, error) { return text, nil },
	func(text string) (string, error) { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), nil },
	func(text string) (string, error) { return strings.ReplaceAll(text, "\n", "\r"), nil },
	unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
	unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String,
}

func checkLayout(t *testing.T, input []byte, record object, form int) {
	if _, isList := record["items"].([]any); isList {
		return
	}
	var compact, indented bytes.Buffer
	require.NoError(t, json.Compact(&compact, input))
	require.NoError(t, json.Indent(&indented, compact.Bytes(), "", "\t"))
	text, err := encodings[form/len(layouts)%len(encodings)](layouts[form%len(layouts)](compact.String(), indented.String()))
	require.NoError(t, err)
	read := splitAll([]byte(text))
	require.NoError(t, read.err, text)
	require.Empty(t, read.bad, text)
	var got []object
	for _, each := range read.records {
		if line := bytes.TrimSpace(each.text); each.isYAML || !isFiller(line) {
			decoded, _ := decodeObject(withoutPrefix(line))
			got = append(got, decoded)
		}
	}
	require.Equal(t, []object{record, record, record}, got, text)
}

// checkLoggedDecision has the webhook's writer log a review, and reads it back.
func checkLoggedDecision(t *testing.T, input []byte, review object) {
	var request engine.Request
	if len(input) > 1<<20 || request.ParseReview(input) != nil {
		return
	}
	var log bytes.Buffer
	w := decisionlog.NewWriter(decisionlog.Config{Out: &log, OnDrop: func() { t.Error("the decision was lost") }, Log: slog.New(slog.DiscardHandler)})
	w.Decided(server.Decision{Phase: server.Validating, Outcome: server.Denied, Request: &request, Review: input})
	w.Close(t.Context())
	require.Equal(t, 1, bytes.Count(log.Bytes(), []byte("\n")))
	written, _ := decodeObject(log.Bytes())
	got, _, err := new(entry).reviewOf(log.Bytes())
	if request.Summary().Kind == "Secret" || written["redacted"] == true {
		require.ErrorIs(t, err, redacted)
		return
	}
	require.NoError(t, err)
	decoded, _ := decodeObject(got)
	require.Equal(t, review, decoded)
}

// pieces are all that [split] says of an input.
type pieces struct {
	records []record
	bad     []string
	err     error
}

func (p *pieces) sink() sink {
	return sink{
		add: func(r record) error {
			r.text = bytes.Clone(r.text)
			p.records = append(p.records, r)
			return nil
		},
		bad: func(line int, cause string) { p.bad = append(p.bad, fmt.Sprint(line, ": ", cause)) },
	}
}

func splitAll(input []byte) (p pieces) {
	p.err = split(bytes.NewReader(input), p.sink())
	return p
}

func gzipped(t testing.TB, text string) []byte {
	var out bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&out, gzip.HuffmanOnly)
	require.NoError(t, err)
	fmt.Fprint(zipper, text)
	require.NoError(t, zipper.Close())
	return out.Bytes()
}

const denyAll = `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {background: false, rules: [{name: r,
  match: {any: [{resources: {kinds: ["*"]}}]}, validate: {failureAction: Enforce, allowExistingViolations: false, deny: {}}}]}}`

func sideOf(t testing.TB, policies ...string) *Side {
	loader := offline.Loader{Source: offline.Disk{Stdin: strings.NewReader(strings.Join(policies, "\n---\n"))}}
	holdings := loader.Holdings("-")
	require.Len(t, holdings.Policies, len(policies), "%v", loader.Diagnostics)
	return NewSide(holdings, nil, nil)
}
