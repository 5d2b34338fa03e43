package server

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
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

// acceptedConnection returns a connection as the server's own listener gives it.
func acceptedConnection(t *testing.T) net.Conn {
	accepted := make(chan net.Conn, 1)
	start(t, new(guarded).configure, func(c *Config) {
		c.Cluster.Open["/"] = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			accepted <- r.Context().Value(connectionKey{}).(*connection).conn
		})
	}).do(http.MethodGet, "/", nil)
	return <-accepted
}

// newReview returns a request on a new connection, and its body.
func newReview(t *testing.T, path string) (*http.Request, *bytes.Reader) {
	body := bytes.NewReader(podReview("shop", "web", 0))
	return httptest.NewRequestWithContext(withConnection(t.Context(), acceptedConnection(t)), http.MethodPost, path, body), body
}

func (f fixture) handle(request *http.Request) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	f.ServeHTTP(answer, request)
	return answer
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
			request, body := newReview(t, test.path)
			request.Header.Set(test.header, "x, UpGrade")
			answer := start(t, g.configure).handle(request)

			assert.Equal(t, test.status, answer.Code)
			assert.Equal(t, "close", answer.Header().Get("Connection"))
			assert.NotContains(t, answer.Body.String(), "shop")
			assert.EqualValues(t, body.Size(), body.Len(), "the body was read")
			assert.Zero(t, g.decided.Load()+g.other.Load(), "an observer heard of it")
			assert.Equal(t, []string{test.check}, g.strangers)
			assert.Regexp(t, `source=192\.0\.2\.1 reason=".+" remedy=".+"`, g.log.String())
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
		request, body := newReview(t, test.path)
		answer := start(t, test.configure).handle(request)
		assert.Equal(t, http.StatusServiceUnavailable, answer.Code, name)
		assert.Equal(t, "1", answer.Header().Get("Retry-After"), name)
		assert.Equal(t, "close", answer.Header().Get("Connection"), name)
		assert.EqualValues(t, body.Size(), body.Len(), name)
		assert.Zero(t, test.decided.Load(), name)
		assert.Empty(t, test.strangers, name)
		assert.NotContains(t, test.log.String(), "/secret-", name)
	}
}

func TestProbesAndSideRoutesNeedNoCheck(t *testing.T) {
	g := &guarded{verdict: tenant}
	f := start(t, g.configure)
	status := func(path string) int {
		request, _ := newReview(t, path)
		return f.handle(request).Code
	}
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
	f := start(t, new(guarded).configure)
	request, _ := newReview(t, secretPrefix+"/validate")
	require.Equal(t, http.StatusOK, f.handle(request).Code)
	request.Header.Set("X-Forwarded-Uri", "/api/v1/namespaces/stile-system/services/stile/proxy")
	assert.Equal(t, http.StatusForbidden, f.handle(request).Code)
}

func TestAPanicIsLoggedWithoutTheSecret(t *testing.T) {
	g := new(guarded)
	request, _ := newReview(t, secretPrefix+"/policyvalidate")
	start(t, g.configure).handle(request)
	assert.Contains(t, g.log.String(), "path=/policyvalidate")
	assert.NotContains(t, g.log.String(), secretPrefix)
}

func TestAnAddressHasOneForm(t *testing.T) {
	for remote, want := range map[string]string{"[::ffff:10.0.0.7]:1": "10.0.0.7", "[fe80::1%eth0]:1": "fe80::1"} {
		assert.Equal(t, want, AddressOf(&http.Request{RemoteAddr: remote}).String())
	}
}
