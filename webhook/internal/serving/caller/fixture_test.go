package caller

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

// No test opens a socket, so these addresses are only compared.
const source, elsewhere = "192.0.2.1", "192.0.2.2"

// cluster is what the API server has, and how it behaves.
type cluster struct {
	// pod is at the address source. The Service apps/api has selector, or else the endpoint behindService.
	pod, phase, selector     string
	apiServer, behindService string
	isAggregated             bool
	// callsFrom is where challenges come back from. If it is "", they do not.
	callsFrom              string
	isOlderRelease, isDown bool
	isStalled              bool
	allowed                []string
}

// challengeTime is how long a challenge takes: two TLS handshakes, and admission.
const challengeTime = 50 * time.Millisecond

func podIn(namespace, spec string) string {
	return fmt.Sprintf(`{"metadata": {"namespace": %q, "name": "p", "uid": %[1]q, "labels": {"app": "api"}}, "spec": {%s}}`, namespace, spec)
}

type fixture struct {
	*Sources
	t         *testing.T
	challenge *Challenge

	state   sync.Mutex
	cluster cluster
	calls   int
}

func inCluster(t *testing.T, c cluster, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, cluster: c}
		client := kubetest.Connect(t, f.answer)
		allowed, err := ParseAllowed(c.allowed)
		assert.NoError(t, err)
		f.challenge = NewChallenge(client, "stile-system", map[string]string{"challenge": "stile"})
		f.Sources = NewSources(Config{Client: client, Allowed: allowed, Challenge: f.challenge, CanChallenge: func() bool { return !c.isOlderRelease }})
		test(t, f)
		time.Sleep(time.Minute) // An inquiry outlives its caller.
	})
}

func (f *fixture) become(c cluster) {
	f.state.Lock()
	defer f.state.Unlock()
	f.cluster = c
}

func (f *fixture) callCount() int {
	f.state.Lock()
	defer f.state.Unlock()
	return f.calls
}

func (f *fixture) check(address string) error {
	return f.Check(f.t.Context(), server.Caller{Address: netip.MustParseAddr(address)})
}

func (f *fixture) answer(r *http.Request) (int, string) {
	f.state.Lock()
	c := f.cluster
	f.calls++
	f.state.Unlock()
	if c.isStalled {
		<-r.Context().Done()
	}
	if c.isDown || c.isStalled {
		return http.StatusInternalServerError, ""
	}
	switch path.Base(r.URL.Path) {
	case "leases":
		f.callWebhook(r, c.callsFrom)
		return http.StatusCreated, "{}"
	case "endpointslices":
		address := map[string]string{
			kube.EndpointSlices.Path("default", "") + " kubernetes.io/service-name=kubernetes": c.apiServer,
			kube.EndpointSlices.Path("apps", "") + " kubernetes.io/service-name=api":           c.behindService,
		}[r.URL.Path+" "+r.URL.Query().Get("labelSelector")]
		return http.StatusOK, kubetest.List(fmt.Sprintf(`{"endpoints": [{"addresses": [%q]}]}`, address))
	case "pods":
		fields := r.URL.Query().Get("fieldSelector") + ","
		if strings.Contains(fields, "status.podIP="+source+",") && !strings.Contains(fields, "status.phase!="+c.phase+",") {
			return http.StatusOK, kubetest.List(c.pod)
		}
		return http.StatusOK, kubetest.List()
	case "apiservices":
		if c.isAggregated {
			return http.StatusOK, kubetest.List(`{"spec": {}}`,
				`{"spec": {"service": {"namespace": "apps", "name": "deleted"}}}`, `{"spec": {"service": {"namespace": "apps", "name": "api"}}}`)
		}
		return http.StatusOK, kubetest.List(`{"spec": {}}`)
	case "api":
		return http.StatusOK, `{"spec": {"selector": {` + c.selector + `}}}`
	}
	return http.StatusNotFound, ""
}

func (f *fixture) callWebhook(r *http.Request, from string) {
	var lease kube.Object
	assert.NoError(f.t, json.NewDecoder(r.Body).Decode(&lease))
	assert.Equal(f.t, "All", r.URL.Query().Get("dryRun"))
	assert.Equal(f.t, map[string]string{"challenge": "stile"}, lease.Meta.Labels)
	time.Sleep(challengeTime)
	if from == "" {
		return
	}
	answer := f.bringBack(lease.Meta.Name, from)
	assert.Contains(f.t, answer.Body.String(), `"response":{"allowed":true,"uid":"u"}`)
	// Whoever has read the name on its way must gain nothing by it.
	assert.Equal(f.t, http.StatusTooManyRequests, f.bringBack(lease.Meta.Name, eavesdropper).Code)
}

const eavesdropper = "192.0.2.66"

func (f *fixture) bringBack(name, from string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, "/challenge", strings.NewReader(fmt.Sprintf(`{"request": {"uid": "u", "name": %q}}`, name)))
	request.RemoteAddr = from + ":1234"
	answer := httptest.NewRecorder()
	f.challenge.ServeHTTP(answer, request)
	return answer
}
