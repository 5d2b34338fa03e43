package rollcall

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
)

// listen serves a handler on loopback, and returns a configuration that trusts it.
func listen(t *testing.T, handler http.Handler) (*httptest.Server, Config) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return server, Config{ServerName: server.Certificate().DNSNames[0], CABundle: func() []byte { return ca }}
}

func TestEveryReplicaBehindAURLIsFound(t *testing.T) {
	b, c := newReplica("b", Config{URL: "memory"}), newReplica("c", Config{URL: "memory"})
	b.version = 11
	for want, backends := range map[string][]http.Handler{
		"the replica c does not have it yet":              {b, b, b, c},
		"the replica at https://.* runs an older release": {b, b, b, http.NotFoundHandler()},
	} {
		var turn atomic.Int32
		balancer, config := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			backends[int(turn.Add(1))%len(backends)].ServeHTTP(w, r)
		}))
		config.URL = balancer.URL
		a := newReplica("a", config)
		a.callRoll(t.Context(), true)
		assert.Regexp(t, want, a.Lacking(policies, 11))
	}
}

// endpoint is the one Pod behind a Service.
type endpoint struct {
	handler http.Handler
	isReady bool
	// isBlocked drops each direct call, as a NetworkPolicy does.
	isBlocked bool
	// refusal, if set, is the API server's own answer to pods/proxy.
	refusal *kube.StatusError

	direct, proxied atomic.Int32
}

// watchedBy returns a replica that has listed the Service's endpoints.
func (e *endpoint) watchedBy(t *testing.T) *replica {
	server, config := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e.direct.Add(1)
		if e.isBlocked {
			panic(http.ErrAbortHandler)
		}
		e.handler.ServeHTTP(w, r)
	}))
	host, port, err := net.SplitHostPort(server.Listener.Addr().String())
	require.NoError(t, err)
	config.Service = kube.Key{Namespace: "stile-system", Name: "stile"}
	config.Client = kubetest.Connect(t, func(r *http.Request) (int, string) {
		if r.Method == http.MethodGet {
			return http.StatusOK, kubetest.List(fmt.Sprintf(`{"metadata": {"name": "s", "resourceVersion": "1"},
				"ports": [{"name": "metrics", "port": 0}, {"name": "https", "port": %s}],
				"endpoints": [{"addresses": [%q], "conditions": {"ready": %t}, "targetRef": {"name": "stile-b"}}]}`, port, host, e.isReady))
		}
		e.proxied.Add(1)
		assert.Equal(t, "/api/v1/namespaces/stile-system/pods/https:stile-b:"+port+"/proxy/replica/v1", r.URL.Path)
		if e.refusal != nil {
			return e.refusal.Code, fmt.Sprintf(`{"message": %q}`, e.refusal.Message)
		}
		reply := httptest.NewRecorder()
		e.handler.ServeHTTP(reply, r)
		return reply.Code, reply.Body.String()
	})

	a := newReplica("a", config)
	service := a.finder.(*behindService)
	listing, stop := context.WithCancel(t.Context())
	defer stop()
	service.changed = func() {
		if _, isListed := service.currentWays(); isListed {
			stop()
		}
	}
	service.follow(listing)
	return a
}

func TestTheEndpointsOfAServiceAreCalled(t *testing.T) {
	const lacks, older, silent = "does not have it yet", "runs an older release", "does not answer"
	b, old := newReplica("b", Config{URL: "memory"}), http.NotFoundHandler()
	forbidden := &kube.StatusError{Code: http.StatusForbidden, Message: `pods "stile-b" is forbidden: User "stile" cannot create`}
	absent := &kube.StatusError{Code: http.StatusNotFound, Message: `pods "stile-b" not found`}
	for name, test := range map[string]struct {
		*endpoint
		want string
		// direct and proxied count the calls of two rounds.
		direct, proxied int32
	}{
		"directly":                   {&endpoint{handler: b, isReady: true}, lacks, 2, 0},
		"not ready, but answering":   {&endpoint{handler: b}, lacks, 2, 0},
		"by proxy, from then on":     {&endpoint{handler: b, isReady: true, isBlocked: true}, lacks, 1, 2},
		"an older release":           {&endpoint{handler: old}, older, 2, 0},
		"an older release, by proxy": {&endpoint{handler: old, isBlocked: true}, older, 1, 2},
		"with no right to proxy":     {&endpoint{isReady: true, isBlocked: true, refusal: forbidden}, silent, 2, 2},
		"a Pod that is gone":         {&endpoint{isReady: true, isBlocked: true, refusal: absent}, silent, 2, 2},
		"not ready, and silent":      {&endpoint{isBlocked: true, refusal: absent}, "", 2, 2},
	} {
		t.Run(name, func(t *testing.T) {
			a := test.watchedBy(t)
			a.version = 11
			a.callRoll(t.Context(), true)
			a.callRoll(t.Context(), true)
			if lag := a.Lacking(policies, 11); test.want == "" {
				assert.NoError(t, lag)
			} else {
				assert.EqualError(t, lag, "the replica stile-b "+test.want)
			}
			assert.Equal(t, test.direct, test.endpoint.direct.Load())
			assert.Equal(t, test.proxied, test.endpoint.proxied.Load())
		})
	}
}
