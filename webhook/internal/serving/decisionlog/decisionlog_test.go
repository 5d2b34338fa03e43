package decisionlog

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

const policy = `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {rules: [{name: r,
  match: {any: [{resources: {kinds: ["*"]}}]},
  validate: {failureAction: Enforce, allowExistingViolations: false, message: "saw {{ to_string(request.object) }}", deny: {}}}]}}`

func denial(t *testing.T, kind, object string) server.Decision {
	t.Helper()
	documents, _ := engine.ParseFile("p.yaml", []byte(policy))
	compiled, found := engine.Compile(documents[0])
	require.NotNil(t, compiled, "%v", found)
	d := server.Decision{Phase: server.Validating, Outcome: server.Denied, HasFailures: true, Took: time.Millisecond, Request: new(engine.Request), Result: new(engine.Result)}
	d.Review = fmt.Appendf(nil, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview",
	"request":{"uid":"1","kind":{"version":"v1","kind":%q},"namespace":"shop","name":"web","operation":"UPDATE",
	"userInfo":{"username":"ci"},"object":%s,"oldObject":%[2]s}}`, kind, object)
	require.NoError(t, d.Request.ParseReview(d.Review))
	engine.NewSet(compiled).Validate(t.Context(), d.Request, engine.Options{}, d.Result)
	require.False(t, d.Result.Allowed())
	return d
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func start(out io.Writer, sample float64) (*Writer, *atomic.Int64, *bytes.Buffer) {
	drops, log := new(atomic.Int64), new(bytes.Buffer)
	return NewWriter(Config{Out: out, Sample: sample, OnDrop: func() { drops.Add(1) }, Log: slog.New(slog.NewTextHandler(log, nil))}), drops, log
}

func readAll(text string) (records []Record, faults []string) {
	for line := range strings.Lines(text) {
		var record Record
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			faults = append(faults, err.Error())
		} else {
			records = append(records, record)
		}
	}
	return records, faults
}

func logged(t *testing.T, d server.Decision) (string, Record) {
	t.Helper()
	var out bytes.Buffer
	w, _, _ := start(&out, 0)
	w.Decided(d)
	clear(d.Review) // The server reuses it.
	w.Close(t.Context())
	records, faults := readAll(out.String())
	require.Empty(t, faults)
	require.Len(t, records, 1)
	return out.String(), records[0]
}

func TestVersion1IsReadAndWritten(t *testing.T) {
	fixture, err := os.ReadFile("testdata/v1.jsonl")
	require.NoError(t, err)
	records, faults := readAll(string(fixture))
	require.Empty(t, faults)
	require.Len(t, records, 2)
	assert.Equal(t, []Rule{{"require-team", "team", "fail", "a team label is required"}}, records[0].Rules)
	require.NoError(t, new(engine.Request).ParseReview(records[0].Review))
	assert.Equal(t, string(fixture), string(encode(records[0]))+string(encode(records[1])))
}

func TestADenialIsLoggedWhole(t *testing.T) {
	d := denial(t, "Pod", `{"kind":"Pod","ref":{"kind":"Secret","name":"a"}}`)
	review := string(d.Review)
	_, record := logged(t, d)
	assert.JSONEq(t, review, string(record.Review))
	assert.WithinDuration(t, time.Now(), record.Time, time.Hour)
	record.Review, record.Time = nil, time.Time{}
	assert.Equal(t, Record{
		Version: 1, Phase: "validate", Outcome: "denied", Microseconds: 1000, Operation: "UPDATE", Kind: "Pod", Namespace: "shop", Name: "web", User: "ci",
		Rules: []Rule{{"p", "r", "fail", `saw {"kind":"Pod","ref":{"kind":"Secret","name":"a"}}`}},
	}, record)
}

func TestCredentialsAreHidden(t *testing.T) {
	for _, c := range []struct{ kind, object, kept string }{
		{"Secret", `{"data":{"a":"hunter2"},"stringData":{"b":"hunter2"},"metadata":{"annotations":{"c":"hunter2"}}}`, `"data":{"a":"(hidden)"}`},
		{"Secret", `{"data":["hunter2"],"n":9007199254740993}`, `9007199254740993`},
		{"Secret", `{"data":{"a":"hunter2` + strings.Repeat("x", maxReviewBytes) + `"}}`, `"redacted":true}`},
		{"TokenReview", `{"spec":{"token":"hunter2","audiences":["api"]}}`, `["api"]`},
		{"TokenRequest", `{"status":{"token":"hunter2"}}`, `"token":"(hidden)"`},
		{"Bundle", `{"metadata":{"annotations":{"` + lastApplied + `":"hunter2","a":"b"}},"items":[{"kind":"Secret","data":{"a":"hunter2"}}]}`, `"a":"b"`},
	} {
		d := denial(t, c.kind, c.object)
		require.Contains(t, d.Result.Rules()[0].Message, "hunter2")
		line, record := logged(t, d)
		assert.NotContains(t, line, "hunter2")
		assert.Contains(t, line, c.kept)
		assert.True(t, record.Redacted)
	}
}

func TestSampling(t *testing.T) {
	d := denial(t, "Pod", "{}")
	d.Outcome = server.Allowed
	for sample, within := range map[float64]float64{0: 0, 0.25: 120, 1: 0} {
		var out bytes.Buffer
		w, _, _ := start(&out, sample)
		for range 1000 {
			w.Decided(d)
		}
		w.Close(t.Context())
		assert.InDelta(t, 1000*sample, strings.Count(out.String(), "\n"), within)
	}
}

func TestAStuckOutputLosesDecisionsAndHoldsNobodyUp(t *testing.T) {
	for padding, most := range map[int]int{0: maxQueued + 1, maxReviewBytes / 4: 16} {
		release, written := make(chan struct{}), 0
		w, drops, log := start(writerFunc(func(p []byte) (int, error) { <-release; written++; return len(p), nil }), 0)
		d := denial(t, "Pod", `{"a":"`+strings.Repeat("x", padding)+`"}`)
		for range 2 * maxQueued {
			w.Decided(d)
		}
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		w.Close(ended)
		close(release)
		<-w.flushed
		assert.LessOrEqual(t, written, most)
		assert.EqualValues(t, 2*maxQueued-written, drops.Load())
		assert.Contains(t, log.String(), "the buffer was full")
	}
}

func TestAFullDiskCostsOnlyItsOwnLine(t *testing.T) {
	var out bytes.Buffer
	w, drops, log := start(writerFunc(func(p []byte) (int, error) {
		if out.Len() == 0 {
			out.Write(p[:30])
			return 30, syscall.ENOSPC
		}
		return out.Write(p)
	}), 0)
	w.Decided(denial(t, "Pod", "{}"))
	w.Decided(denial(t, "Pod", "{}"))
	w.Close(t.Context())
	cut, rest, _ := strings.Cut(out.String(), "\n")
	assert.Len(t, cut, 30)
	records, faults := readAll(rest)
	assert.Len(t, records, 1)
	assert.Empty(t, faults)
	assert.EqualValues(t, 1, drops.Load())
	assert.Contains(t, log.String(), syscall.ENOSPC.Error())
}

func TestTheFileIsPrivateAndAppendedTo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	for range 2 {
		file, err := OpenFile(path)
		require.NoError(t, err)
		info, err := file.Stat()
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
		fmt.Fprint(file, "cut")
		require.NoError(t, file.Chmod(0o644))
		require.NoError(t, file.Close())
	}
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "cut\ncut", string(content))
}

func TestTextsRulesAndReviewsAreCut(t *testing.T) {
	d := denial(t, "Pod", `{"a":"`+strings.Repeat("x", maxReviewBytes/2)+`"}`)
	_, record := logged(t, d)
	assert.Nil(t, record.Review)
	assert.Len(t, record.Rules[0].Message, maxTextBytes+len("…"))

	var policies []*engine.Policy
	for i := range maxRules + 1 {
		compiled, _ := engine.Load("p.yaml", []byte(strings.Replace(policy, "name: p", fmt.Sprint("name: p", i), 1)))
		policies = append(policies, compiled...)
	}
	d = denial(t, "Pod", "{}")
	engine.NewSet(policies...).Validate(t.Context(), d.Request, engine.Options{}, d.Result)
	_, record = logged(t, d)
	assert.Len(t, record.Rules, maxRules)
}

func TestALineOverTheLimitIsLost(t *testing.T) {
	var out bytes.Buffer
	w, drops, log := start(&out, 0)
	w.write(&Record{Name: strings.Repeat("x", maxLineBytes)})
	w.Close(t.Context())
	assert.Empty(t, out.String())
	assert.EqualValues(t, 1, drops.Load())
	assert.Contains(t, log.String(), "does not fit in a line")
}

type secretHost struct{}

func (secretHost) Lookup(context.Context, engine.Query) (engine.Data, error) {
	return engine.ParseData([]byte(`{"kind":"Secret","data":{"a":"hunter2"}}`))
}

func TestASecretThatARuleLooksUpIsHidden(t *testing.T) {
	looksUp := strings.NewReplacer("name: r,", "name: r, context: [{name: s, apiCall: {urlPath: /api/v1/namespaces/bank/secrets/s}}],", "request.object", "s")
	policies, found := engine.Load("p.yaml", []byte(looksUp.Replace(policy)))
	require.NoError(t, found.Err())
	d := denial(t, "Pod", `{"kind":"Pod"}`)
	engine.NewSet(policies...).Validate(t.Context(), d.Request, engine.Options{Host: secretHost{}}, d.Result)
	require.Contains(t, d.Result.Message(), "hunter2")
	line, _ := logged(t, d)
	assert.NotContains(t, line, "hunter2")
}
