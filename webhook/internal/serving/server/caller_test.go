package server

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const secretPrefix = "/secret-0123"

// guarded configures a server as in a cluster, and counts what it does.
type guarded struct {
	verdict                error
	isBehind, isLoading    bool
	checks, decided, other atomic.Int32
	strangers              []string
	log                    bytes.Buffer
}

func (g *guarded) Decided(Decision) { g.decided.Add(1) }
func (g *guarded) Refused(int)      { g.other.Add(1) }

func (g *guarded) configure(c *Config) {
	side := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) })
	c.Cluster = &Cluster{
		KnowsPaths:  func() bool { return !g.isLoading },
		StripSecret: func(path string) (string, bool) { return strings.CutPrefix(path, secretPrefix) },
		IsBehind:    func() bool { return g.isBehind },
		Open:        map[string]http.Handler{"/roll": side}, Secret: map[string]http.Handler{"/challenge": side},
	}
	c.CheckCaller = func(context.Context, Caller) error {
		g.checks.Add(1)
		return g.verdict
	}
	c.CheckPolicy = func(context.Context, []byte) ([]byte, error) { panic("a fault in a policy's check") }
	c.OnStranger = func(check string) { g.strangers = append(g.strangers, check) }
	c.Observers, c.Log = []Observer{g}, slog.New(slog.NewTextHandler(&g.log, nil))
}

type offered struct {
	answer
	retryAfter   string
	wasBodyAsked bool
}

// offer sends a review whose body waits to be asked for, with these headers set to one that asks for an upgrade.
func (f fixture) offer(path string, headers ...string) (got offered) {
	ctx := httptrace.WithClientTrace(f.t.Context(), &httptrace.ClientTrace{Got100Continue: func() { got.wasBodyAsked = true }})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+f.address+path, bytes.NewReader(podReview("shop", "web", 0)))
	require.NoError(f.t, err)
	request.Header.Set("Expect", "100-continue")
	for _, name := range headers {
		request.Header.Set(name, "x, UpGrade")
	}
	response, err := f.client.Do(request)
	got.answer = f.read(response, err)
	got.retryAfter = response.Header.Get("Retry-After")
	return got
}

var tenant = &Stranger{Check: ByAddress, Reason: "it is the Pod shop/web", Remedy: "allow its namespace"}

func TestAStrangerGetsNothingAndCausesNothing(t *testing.T) {
	for name, test := range map[string]struct {
		path, header string
		verdict      error
		status       int
		check        string
	}{
		"no secret":            {"/validate", "Accept", nil, http.StatusNotFound, ByPath},
		"a wrong secret":       {"/secret-9999/mutate", "Accept", nil, http.StatusNotFound, ByPath},
		"a bare challenge":     {"/challenge", "Accept", nil, http.StatusNotFound, ByPath},
		"a tenant":             {secretPrefix + "/mutate", "Accept", tenant, http.StatusForbidden, ByAddress},
		"a tenant's policy":    {secretPrefix + "/policyvalidate", "Accept", tenant, http.StatusForbidden, ByAddress},
		"a proxied request":    {secretPrefix + "/validate", "X-Forwarded-Uri", nil, http.StatusForbidden, ByAddress},
		"a proxied connection": {secretPrefix + "/validate", "Connection", nil, http.StatusForbidden, ByAddress},
	} {
		t.Run(name, func(t *testing.T) {
			g := &guarded{verdict: test.verdict}
			answer := start(t, g.configure).offer(test.path, test.header)

			assert.Equal(t, test.status, answer.status)
			assert.True(t, answer.closes)
			assert.NotContains(t, answer.body, "shop")
			assert.False(t, answer.wasBodyAsked, "the body was read")
			assert.Zero(t, g.decided.Load()+g.other.Load(), "an observer heard of it")
			assert.Equal(t, []string{test.check}, g.strangers)
			assert.Regexp(t, `source=127\.0\.0\.1 reason=".+" remedy=".+"`, g.log.String())
			assert.NotContains(t, g.log.String(), "/secret-")
		})
	}
}

func TestAReplicaThatCannotDecideAsksForARetry(t *testing.T) {
	for name, test := range map[string]struct {
		*guarded
		path string
	}{
		"the paths are not known":  {&guarded{isLoading: true}, "/secret-9999/validate"},
		"the caller is not known":  {&guarded{verdict: errors.New("the API server is down")}, secretPrefix + "/validate"},
		"another replica is ahead": {&guarded{isBehind: true}, secretPrefix + "/validate"},
	} {
		answer := start(t, test.configure).offer(test.path)
		assert.Equal(t, http.StatusServiceUnavailable, answer.status, name)
		assert.Equal(t, "1", answer.retryAfter, name)
		assert.True(t, answer.closes, name)
		assert.False(t, answer.wasBodyAsked, name)
		assert.Zero(t, test.decided.Load(), name)
		assert.Empty(t, test.strangers, name)
		assert.NotContains(t, test.log.String(), "/secret-", name)
	}
}

func TestProbesAndSideRoutesNeedNoCheck(t *testing.T) {
	g := &guarded{verdict: tenant}
	f := start(t, g.configure)
	status := func(path string) int { return f.offer(path).status }
	assert.Equal(t, http.StatusOK, status("/readyz"))
	g.isBehind = true
	assert.Equal(t, http.StatusServiceUnavailable, status("/readyz"))
	assert.Equal(t, http.StatusOK, status("/livez"))
	assert.Equal(t, http.StatusAccepted, status("/roll"))
	assert.Equal(t, http.StatusAccepted, status(secretPrefix+"/challenge"))
	assert.Zero(t, g.checks.Load())
}

func TestACallerIsCheckedOnceForEachConnection(t *testing.T) {
	g := new(guarded)
	f := start(t, g.configure)
	for connection := range 2 {
		for range 3 {
			answer := f.do(http.MethodPost, secretPrefix+"/validate", bytes.NewReader(podReview("shop", "bad-web", 0)))
			require.Contains(t, answer.body, `"allowed":false`)
		}
		assert.EqualValues(t, connection+1, g.checks.Load())
		f.client.CloseIdleConnections()
	}
}

func TestAProxiedRequestIsRefusedOnACheckedConnection(t *testing.T) {
	g := new(guarded)
	f := start(t, g.configure)
	first := f.offer(secretPrefix + "/validate")
	require.Equal(t, http.StatusOK, first.status)
	require.True(t, first.wasBodyAsked)
	require.False(t, first.closes)
	assert.Equal(t, http.StatusForbidden, f.offer(secretPrefix+"/validate", "X-Forwarded-Uri").status)
}

func TestAPanicIsLoggedWithoutTheSecret(t *testing.T) {
	g := new(guarded)
	f := start(t, g.configure, func(c *Config) {
		c.Cluster.Secret["/challenge"] = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("a fault in a challenge") })
	})
	for _, route := range []string{"/policyvalidate", "/challenge"} {
		assert.Equal(t, http.StatusInternalServerError, f.offer(secretPrefix+route).status)
	}
	assert.Contains(t, g.log.String(), "a fault in a challenge")
	assert.Contains(t, g.log.String(), "path=/policyvalidate")
	assert.NotContains(t, g.log.String(), secretPrefix)
}

func TestAnAddressHasOneForm(t *testing.T) {
	for remote, want := range map[string]string{"[::ffff:10.0.0.7]:1": "10.0.0.7", "[fe80::1%eth0]:1": "fe80::1"} {
		assert.Equal(t, want, AddressOf(&http.Request{RemoteAddr: remote}).String())
	}
}
