//go:build e2e

package incluster

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// TestCallers shares a control plane among its parts. Each has replicas and addresses of its own, so it can be run alone.
func TestCallers(t *testing.T) {
	t.Parallel()
	ca, toPods := newAuthority(t), newTunnel(t)
	c := newCluster(t, "APISERVER_FLAGS="+ca.apiServerFlag()+" "+toPods.apiServerFlag())
	c.run("strangers change and learn nothing", strangersChangeNothing)
	c.run("those who call for an API server are served", realCallersAreServed)
	c.run("a NAT", callsThroughANATAreServed)
	c.run("the API server's proxy", func(c cluster, t *testing.T) { proxiedRequestsAreRefused(c, t, toPods) })
	c.run("client certificates", func(c cluster, t *testing.T) { certificatesTellCallers(c, t, ca) })
	c.run("a stalled replica", stalledReplica)
}

// podAt lends a Pod that has an address, and the label app with its name.
func (c cluster) podAt(address, namespace, name string) (path string) {
	c.t.Helper()
	path = c.lend(pod(namespace, name, ""))
	c.patch(path, `{"metadata": {"labels": {"app": "`+name+`"}}}`)
	c.patch(path+"/status", fmt.Sprintf(`{"status": {"phase": "Running", "podIP": %q, "podIPs": [{"ip": %[1]q}]}}`, address))
	return path
}

func (r *replica) serves(who caller) {
	r.c.t.Helper()
	path := r.service.prefix + "/validate/fail"
	assert.Empty(r.c.t, who.ask(r, path, "good"), who.address)
	assert.Contains(r.c.t, who.ask(r, path, "bad"), "bad name", who.address)
}

const refusedCaller = "Stile answers only the API server: its log says why this caller was refused\n"

func (r *replica) refuses(who caller) {
	r.c.t.Helper()
	assert.Equal(r.c.t, "HTTP 403: "+refusedCaller, who.ask(r, r.service.prefix+"/validate/fail", "bad"), who.address)
}

func (r *replica) refusals(check string) float64 {
	return r.count(`stile_refused_callers_total{check="` + check + `"}`)
}

func realCallersAreServed(c cluster, t *testing.T) {
	_, r := c.serve("--allow-caller", "127.0.0.30,127.0.0.32/31,namespace/tunnel")
	c.mustApply(namespace("tunnel", "none"))
	c.podAt("127.0.0.20", "kube-system", "agent")
	c.podAt("127.0.0.21", "tunnel", "agent")
	c.podAt("127.0.0.22", "shop", "aggregated")
	c.podAt("127.0.0.23", "shop", "neighbour")
	c.patch(c.podAt("127.0.0.24", "kube-system", "finished")+"/status", `{"status": {"phase": "Succeeded"}}`)
	// Without a cluster IP, the API server has nothing to call.
	c.lend(`{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: api}, spec: {clusterIP: None, selector: {app: aggregated}, ports: [{port: 443}]}}`)
	c.lend(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.shop.example}, spec: {group: shop.example,
		version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: shop, name: api}}}`)

	c.decidesRightly()
	for _, address := range []string{"127.0.0.20", "127.0.0.21", "127.0.0.22", "127.0.0.30", "127.0.0.33"} {
		who := caller{address: address}
		r.serves(who)
		assert.Contains(t, who.ask(r, "/validate/fail", "bad"), "HTTP 404", "%s needs the registered path too", address)
	}
	assert.Zero(t, r.refusals("address"))
	for _, address := range []string{"127.0.0.23", "127.0.0.24", "127.0.0.31"} {
		r.refuses(caller{address: address})
	}
}

func callsThroughANATAreServed(c cluster, t *testing.T) {
	const first, second = "127.0.0.40", "127.0.0.41"
	s := c.newService()
	s.translate(first)
	leader := s.serve()
	c.decidesRightly()
	leader.serves(caller{address: first})

	t.Log("a new replica and a new address, under load")
	stop := c.load(4)
	defer stop()
	s.translate(second)
	follower := s.start()
	// Its end makes the API server dial again.
	leader.terminate()
	follower.awaitMoreReviews()
	stop()
	follower.serves(caller{address: second})
	assert.Zero(t, follower.refusals("address"))
	follower.refuses(caller{address: "127.0.0.42"})
}

func proxiedRequestsAreRefused(c cluster, t *testing.T, toPods *tunnel) {
	s, r := c.serve()
	toPods.leadTo(r)
	c.podAt(podBehindTunnel, "stile-system", "stile")
	proxy := kube.Pods.Path("stile-system", "https:stile:9443") + "/proxy"
	c.awaitIn(proxy+"/readyz", "ok\n")

	reviews := r.count("stile_reviews_total")
	_, err := c.client.Do(t.Context(), kube.Call{Method: http.MethodPost, Path: proxy + s.prefix + "/validate/fail", Body: []byte(creationOf("bad"))})
	assert.True(t, kube.HasCode(err, http.StatusForbidden), "%v", err)
	assert.Equal(t, 1.0, r.refusals("address"))
	assert.Equal(t, reviews, r.count("stile_reviews_total"))
	c.await("X-Forwarded-Uri", r.logged)
	c.decidesRightly()
}

func certificatesTellCallers(c cluster, t *testing.T, ca *authority) {
	_, r := c.serve("--client-ca", ca.file(), "--client-name", apiServerName)
	c.decidesRightly()
	r.serves(caller{"127.0.0.50", ca.issue(apiServerName)})
	assert.Zero(t, r.refusals("certificate"))

	r.refuses(caller{address: apiServerAddress})
	r.refuses(caller{apiServerAddress, newAuthority(t).issue(apiServerName)})
	r.refuses(caller{apiServerAddress, ca.issue("ann")})
	assert.Equal(t, 3.0, r.refusals("certificate"))
	c.await(`reason="it has no client certificate" remedy="give the API server a client certificate`, r.logged)
}
