package peers

import (
	"bytes"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/bench/internal/drive/floor"
	"github.com/stile-policy/stile/bench/internal/drive/inproc"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/peers/psa"
)

func prepared(t *testing.T) *Comparison {
	sources, err := workload.Open()
	require.NoError(t, err)
	c := &Comparison{Sources: sources, Scratch: t.TempDir()}
	require.NoError(t, c.prepare())
	return c
}

func TestOnlyAWebhookThatEnforcesIsMeasured(t *testing.T) {
	judge, err := psa.New()
	require.NoError(t, err)
	strict, lax := httptest.NewServer(judge), httptest.NewServer(floor.Handler())
	defer strict.Close()
	defer lax.Close()
	c := prepared(t)
	c.Effort.Rounds = 2
	c.Webhooks = []Webhook{{Name: "strict", URL: strict.URL}}
	var r Results
	require.NoError(t, c.measureServers(t.Context(), &r))
	require.Len(t, r.servers, 1)
	assert.Positive(t, r.servers[0].fixed.Max())
	assert.Nil(t, r.servers[0].cpu)

	c.Webhooks = []Webhook{{Name: "lax", URL: lax.URL}}
	assert.ErrorContains(t, c.measureServers(t.Context(), &r), "was allowed, not denied")
}

// A URL with no host is not a loopback address to the guard, yet it reaches this machine.
func TestAllowRemoteLiftsTheGuard(t *testing.T) {
	local := httptest.NewServer(floor.Handler())
	defer local.Close()
	c, webhook := prepared(t), Webhook{URL: strings.Replace(local.URL, "127.0.0.1", "", 1)}
	require.ErrorContains(t, c.check(t.Context(), webhook, c.allowed), "--allow-remote")
	c.AllowRemote = true
	assert.NoError(t, c.check(t.Context(), webhook, c.allowed))
}

func TestCheckSummary(t *testing.T) {
	for _, test := range []struct {
		want   workload.Decision
		output string
		right  bool
	}{
		{workload.Allowed, "pass: 6, fail: 0, warn: 0, error: 0", true},
		{workload.Allowed, "pass: 3, fail: 0, warn: 0, error: 0", false},
		{workload.Allowed, "pass: 6, fail: 1, warn: 0, error: 0", false},
		{workload.Allowed, "pass: 6, fail: 0, warn: 0, error: 1", false},
		{workload.Denied, "pass: 4, fail: 2, warn: 0, error: 0", true},
		{workload.Denied, "pass: 5, fail: 1, warn: 0, error: 0", false},
	} {
		err := podFile{pods: 2, want: test.want}.checkSummary([]byte(test.output), 3)
		assert.Equal(t, test.right, err == nil, test)
	}
}

func TestRegoDecidesAsThePoliciesDo(t *testing.T) {
	c := prepared(t)
	var err error
	if c.Programs.OPA, err = exec.LookPath("opa"); err != nil {
		t.Skip("opa is not on PATH: run this under tools/scripts/with-tools opa")
	}
	webhooks, stop, err := c.startServers(t.Context())
	defer stop()
	require.NoError(t, err)
	require.NoError(t, c.check(t.Context(), webhooks[0], c.allowed))
	require.NoError(t, c.check(t.Context(), webhooks[0], c.denied))

	const container, pod, drop = `"allowPrivilegeEscalation":false`, `"runAsNonRoot":true`, `"drop":["ALL"]`
	for _, test := range []struct {
		old, new string // "+" keeps the old text
		want     workload.Decision
	}{
		{`"emptyDir":{}`, `"hostPath":{"path":"/"}`, workload.Denied},
		{`"emptyDir":{}`, `"nfs":{"path":"/"}`, workload.Denied},
		{`"containerPort":8080`, `+"hostPort":5500`, workload.Denied},
		{`"containerPort":8080`, `+"hostPort":0`, workload.Allowed},
		{`"prometheus.io/scrape":"true"`, `+"container.apparmor.security.beta.kubernetes.io/web":"unconfined"`, workload.Denied},
		{`"prometheus.io/scrape":"true"`, `+"container.apparmor.security.beta.kubernetes.io/web":"localhost/a"`, workload.Allowed},
		{`"seccompProfile":{"type":"RuntimeDefault"}`, `"fsGroup":1`, workload.Denied},
		{container, `"privileged":false`, workload.Denied},
		{container, `+"privileged":false`, workload.Allowed},
		{container, `+"windowsOptions":{"hostProcess":true}`, workload.Denied},
		{container, `+"procMount":"Unmasked"`, workload.Denied},
		{container, `+"seLinuxOptions":{"type":"spc_t"}`, workload.Denied},
		{container, `+"seLinuxOptions":{"type":"container_t"}`, workload.Allowed},
		{container, `+"seccompProfile":{"type":"Unconfined"}`, workload.Denied},
		{container, `+"runAsNonRoot":false`, workload.Denied},
		{pod, `"runAsUser":1`, workload.Denied},
		{pod, `+"runAsUser":0`, workload.Denied},
		{pod, `+"runAsUser":1`, workload.Allowed},
		{pod, `+"seLinuxOptions":{"role":"admin"}`, workload.Denied},
		{pod, `+"sysctls":[{"name":"kernel.msgmax","value":"1"}]`, workload.Denied},
		{pod, `+"sysctls":[{"name":"net.ipv4.tcp_syncookies","value":"1"}]`, workload.Allowed},
		{drop, `"drop":["KILL"]`, workload.Denied},
		{drop, `+"add":["CHOWN"]`, workload.Denied},
		{drop, `+"add":["NET_BIND_SERVICE"]`, workload.Allowed},
	} {
		review := c.allowed.Reviews[0]
		require.Contains(t, string(review.Body), test.old)
		review.Body = bytes.Replace(review.Body, []byte(test.old), []byte(strings.Replace(test.new, "+", test.old+",", 1)), 1)
		w := workload.Workload{Policies: c.allowed.Policies, Reviews: []workload.Review{review}, Want: test.want}
		_, err := inproc.New(w)
		assert.NoError(t, err, "Stile, on %s", test.new)
		assert.NoError(t, c.check(t.Context(), webhooks[0], w), "OPA, on %s", test.new)
	}
}
