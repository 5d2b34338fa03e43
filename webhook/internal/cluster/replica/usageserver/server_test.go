package usageserver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration"
	"github.com/stile-policy/stile/webhook/internal/cluster/rollcall"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
	"github.com/stile-policy/stile/webhook/internal/serving/tally"
	"github.com/stile-policy/stile/webhook/internal/serving/tally/usage"
)

var start = time.Date(2020, time.March, 1, 12, 0, 0, 0, time.UTC)

type records map[engine.PolicyID]store.Record

func (records) Current() *store.Sets     { return new(store.Sets) }
func (records) StaleKinds() int          { return 0 }
func (r records) IDs() []engine.PolicyID { return slices.Collect(maps.Keys(r)) }
func (r records) Record(id engine.PolicyID) (store.Record, bool) {
	record, ok := r[id]
	return record, ok
}

const validates = "validate: {pattern: {metadata: {name: a}}}"

func (r records) add(t *testing.T, name, spec, rule string, changed time.Time) engine.PolicyID {
	docs, found := engine.ParseFile("p.yaml", fmt.Appendf(nil, `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: %s},
  spec: {%s rules: [{name: r, match: {any: [{resources: {kinds: [Namespace]}}]}, %s}]}}`, name, spec, rule))
	require.NoError(t, found.Err())
	policy, found := engine.Compile(docs[0])
	require.NoError(t, found.Err())
	r[policy.ID()] = store.Record{Source: &store.ClusterPolicies, Key: kube.Key{Name: name}, Policy: policy, Changed: kube.StampAt(changed)}
	return policy.ID()
}

func configOf(policies records, gathered ...rollcall.Gathered) Config {
	return Config{
		Policies: policies, Password: func() string { return "key" }, IsBehind: func() bool { return false },
		Gather: func(context.Context) []rollcall.Gathered { return gathered },
	}
}

func post(config Config, body any) *httptest.ResponseRecorder {
	text, _ := json.Marshal(body)
	reply := httptest.NewRecorder()
	New(config).ServeHTTP(reply, httptest.NewRequest(http.MethodPost, usage.Route, bytes.NewReader(text)))
	return reply
}

func ask(t *testing.T, config Config) (report usage.Report, byName map[string]usage.Policy) {
	reply := post(config, usage.NewPass("key", time.Now().Add(time.Hour)))
	require.NoError(t, json.Unmarshal(reply.Body.Bytes(), &report))
	byName = map[string]usage.Policy{}
	for _, policy := range report.Policies {
		byName[policy.String()] = policy
	}
	return report, byName
}

func TestOnlyACurrentPassOpens(t *testing.T) {
	soon := time.Now().Add(time.Hour)
	extended := usage.NewPass("key", start)
	extended.Expires = soon.Unix()
	for name, body := range map[string]any{
		"none": nil, "not one": "text", "expired": usage.NewPass("key", start), "of an old key": usage.NewPass("old", soon), "with another time": extended,
	} {
		assert.Equal(t, http.StatusForbidden, post(configOf(nil), body).Code, name)
	}
	config := configOf(nil)
	assert.Equal(t, http.StatusOK, post(config, usage.NewPass("key", soon)).Code)
	config.Password = func() string { return "" }
	assert.Equal(t, http.StatusForbidden, post(config, usage.NewPass("", soon)).Code, "before there is a key")
}

func TestSumsAndStates(t *testing.T) {
	policies, before := records{}, start.Add(-time.Hour)
	busy, light := policies.add(t, "busy", "", validates, before), policies.add(t, "light", "", validates, before)
	policies.add(t, "dead", "", validates, before)
	policies.add(t, "new", "", validates, start.Add(time.Minute))
	policies.add(t, "scans", "admission: false,", validates, before)
	policies.add(t, "generates", "", "generate: {apiVersion: v1, kind: ConfigMap, name: a, namespace: a, data: {data: {a: b}}}", before)
	policies[engine.PolicyID{Name: "broken"}] = store.Record{Source: &store.ClusterPolicies, Key: kube.Key{Name: "broken"}, Problem: &policycheck.Problem{Message: "bad"}}
	last := start.Add(3 * time.Hour)
	a := rollcall.Gathered{Name: "a", Counts: Encode(tally.Snapshot{Since: start, Policies: []tally.Policy{
		{ID: busy, Matches: 5, Failures: 3, Errors: 1, WouldDeny: 2, LastMatch: last, CPU: time.Second},
	}})}
	b := rollcall.Gathered{Name: "b", Counts: Encode(tally.Snapshot{Since: start.Add(time.Hour), Policies: []tally.Policy{
		{ID: busy, Matches: 2, Failures: 1, Errors: 1, WouldDeny: 1, LastMatch: start, CPU: 2 * time.Second}, {ID: light, Matches: 1, CPU: time.Second},
	}})}

	report, rows := ask(t, configOf(policies, a, b))
	assert.True(t, report.IsComplete)
	assert.Equal(t, []usage.Replica{{Name: "a", Since: start}, {Name: "b", Since: start.Add(time.Hour)}}, report.Replicas)
	assert.Equal(t, usage.Counts{Matches: 7, Failures: 4, Errors: 2, WouldDeny: 3, LastMatch: last, CPUSeconds: 3}, rows["busy"].Counts)
	assert.Equal(t, 0.75, rows["busy"].CPUShare)
	assert.Equal(t, []time.Time{start, start.Add(time.Minute)}, []time.Time{rows["dead"].CountedSince, rows["new"].CountedSince})
	for name, want := range map[string]usage.State{
		"busy": usage.Active, "light": usage.Active, "dead": usage.Dead, "new": usage.Dead, "scans": usage.Background, "generates": usage.Background, "broken": usage.Broken,
	} {
		assert.Equal(t, want, rows[name].State, name)
	}

	for _, missing := range []rollcall.Gathered{{Name: "b", Problem: "it does not answer"}, {Name: "b", Counts: []byte(`{"version": 2}`)}} {
		report, rows = ask(t, configOf(policies, a, missing))
		assert.False(t, report.IsComplete)
		assert.NotEmpty(t, report.Replicas[1].Problem)
		assert.Equal(t, usage.Unknown, rows["light"].State)
	}
}

func TestExceptionsAndTheirEnds(t *testing.T) {
	cel := &store.Source{Kind: "NamespacedValidatingPolicy", Resource: kube.Resource{Group: store.CELGroup}}
	policies := records{
		{Group: store.CELGroup, Name: "p"}:                  {Source: cel, Key: kube.Key{Namespace: "cel", Name: "p"}},
		{Group: "kyverno.io", Namespace: "shop", Name: "p"}: {Source: &store.Policies, Key: kube.Key{Namespace: "shop", Name: "p"}},
	}
	policies.add(t, "p", "", validates, start)
	exception := func(namespace, name, label, spec string) string {
		if label != "" {
			label = fmt.Sprintf(`"cleanup.kyverno.io/ttl": %q`, label)
		}
		return fmt.Sprintf(`{"metadata": {"namespace": %q, "name": %q, "creationTimestamp": "2020-03-01T12:00:00Z", "labels": {%s}}, "spec": {%s}}`, namespace, name, label, spec)
	}
	const ofCluster, ofCEL = `"exceptions": [{"policyName": "p"}, {"policyName": "p"}]`, `"policyRefs": [{"kind": "NamespacedValidatingPolicy", "name": "p"}]`
	config := configOf(policies)
	config.ExceptionNamespaces = policycheck.Namespaces{"x"}
	config.Client = kubetest.Connect(t, func(r *http.Request) (int, string) {
		switch r.URL.Path {
		case "/apis/kyverno.io/v2/policyexceptions":
			return http.StatusOK, kubetest.List(exception("x", "lasting", "", ofCluster), exception("x", "over", "1h", ofCluster), exception("x", "slip", "1y", ofCluster),
				exception("y", "elsewhere", "", ofCluster), exception("x", "tenant", "2999-01-01", `"exceptions": [{"policyName": "shop/p"}]`))
		case "/apis/policies.kyverno.io/v1/policyexceptions":
			return http.StatusOK, kubetest.List(exception("x", "both", "2999-01-01", ofCEL+`, "expiresAt": "2021-01-01T01:00:00+01:00"`),
				exception("x", "far", "", ofCEL+`, "expiresAt": "9999-12-31T23:00:00-05:00"`))
		}
		return http.StatusNotFound, ""
	})
	_, rows := ask(t, config)
	got := map[string][]string{}
	for name, row := range rows {
		for _, x := range row.Exceptions {
			got[name] = append(got[name], fmt.Sprintf("%s %s %s ended=%t applies=%t", x.Name, x.Expires.Format(time.DateOnly), x.ExpiresBy, x.HasEnded, x.Applies()))
		}
	}
	assert.Equal(t, map[string][]string{
		"p":      {"lasting 0001-01-01  ended=false applies=true", "over 2020-03-01 cleanup.kyverno.io/ttl ended=true applies=false", "slip 0001-01-01  ended=false applies=false"},
		"shop/p": {"tenant 2999-01-01 cleanup.kyverno.io/ttl ended=false applies=true"},
		"cel/p":  {"both 2021-01-01 expiresAt ended=true applies=false", "far 9999-12-31 expiresAt ended=false applies=true"},
	}, got)

	config.Client = kubetest.Connect(t, func(*http.Request) (int, string) { return http.StatusForbidden, `{"message": "no"}` })
	report, _ := ask(t, config)
	assert.False(t, report.IsComplete)
	assert.Contains(t, strings.Join(report.Problems, "\n"), "exceptions of kyverno.io are missing")
}

func TestThePassIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stored, password atomic.Value
		var writes atomic.Int32
		password.Store("first")
		config := Config{
			Target: registration.Target{Name: "stile", Namespace: "guard", Service: "hook", ServicePort: 443}, Log: slog.New(slog.DiscardHandler),
			Password: func() string { return password.Load().(string) }, CABundle: func() []byte { return nil },
		}
		config.Client = kubetest.Connect(t, func(r *http.Request) (int, string) {
			if r.Method != http.MethodGet {
				body, _ := io.ReadAll(r.Body)
				stored.Store(string(body))
				writes.Add(1)
			}
			if stored.Load() == nil {
				return http.StatusNotFound, ""
			}
			return http.StatusOK, stored.Load().(string)
		})
		go New(config).Lead(t.Context())
		after := func(d time.Duration) (access usage.Access) {
			time.Sleep(d)
			synctest.Wait()
			var secret struct{ Data map[string][]byte }
			require.NoError(t, json.Unmarshal([]byte(stored.Load().(string)), &secret))
			require.NoError(t, json.Unmarshal(secret.Data[usage.AccessKey], &access))
			return access
		}
		first := after(time.Second)
		assert.Equal(t, "https:hook:443", first.Service)
		assert.True(t, after(passLasts+time.Minute).Pass.IsValid("first", time.Now()))
		assert.False(t, first.Pass.IsValid("first", time.Now()))
		password.Store("second")
		assert.True(t, after(time.Second).Pass.IsValid("second", time.Now()))
		assert.EqualValues(t, 4, writes.Load())

		stored.Store(`{"metadata": {"name": "stile-top"}}`)
		time.Sleep(passLasts)
		assert.EqualValues(t, 4, writes.Load(), "someone else's Secret is left alone")
	})
}
