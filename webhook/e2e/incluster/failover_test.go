//go:build e2e

package incluster

import (
	"encoding/json"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// probeDuring sends a good and a bad object over and over. It fails the test on
// a wrong decision, and returns the calls that failed.
func (c cluster) probeDuring(between func(), disturb func()) (failures []string) {
	done := make(chan struct{})
	var prober sync.WaitGroup
	prober.Go(func() {
		for last := false; !last; time.Sleep(glance) {
			select {
			case <-done:
				last = true
			default:
			}
			between()
			ofGood, ofBad := c.try(good), c.try(bad)
			assert.NotEmpty(c.t, ofBad, "a bad object was admitted")
			assert.NotContains(c.t, ofGood, "denied")
			if ofGood != "" || !strings.Contains(ofBad, "bad name") {
				failures = append(failures, ofGood+ofBad)
			}
		}
	})
	func() {
		defer prober.Wait()
		defer close(done)
		disturb()
	}()
	return failures
}

// takesANewPolicy shows that there is a leader, and that the replicas still follow the cluster.
func (c cluster) takesANewPolicy(name, kind string) {
	c.enforce(policy(name, "", forKind(kind)+noBadNames))
	c.awaitAnswer(`{apiVersion: v1, kind: `+kind+`, metadata: {namespace: shop, name: bad}}`, "bad name")
}

func (c cluster) certificate() (bundle, served string) {
	var secret struct{ Data map[string][]byte }
	_ = json.Unmarshal([]byte(c.read(kube.Secrets.Path("stile-system", "stile-tls"))), &secret) // It may be gone for a moment.
	return string(secret.Data["ca.crt"]), string(secret.Data["tls.crt"])
}

func TestTwoReplicas(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	s := c.newService()
	leader, follower := s.start("--certificate-overlap", "2s"), s.start("--certificate-overlap", "2s")
	c.enforce(policy("p", "", forKind("ConfigMap")+noBadNames))
	require.Equal(t, []float64{1, 0}, []float64{leader.count("stile_leader"), follower.count("stile_leader")})

	t.Log("rotating the CA")
	oldBundle, oldCertificate := c.certificate()
	failures := c.probeDuring(func() { s.hangUp(); time.Sleep(glance) }, func() {
		c.delete(kube.Secrets.Path("stile-system", "stile-tls"))
		require.Eventually(t, func() bool {
			bundle, served := c.certificate()
			return served != "" && served != oldCertificate && !strings.Contains(bundle, oldBundle)
		}, patience, glance)
		time.Sleep(time.Second) // for the API server to drop the old CA
	})
	for _, failure := range failures {
		assert.NotContains(t, failure, "certificate")
	}
	assert.Positive(t, follower.count("stile_reviews_total"))

	t.Log("killing the leader")
	failures = c.probeDuring(func() {}, func() {
		leader.stop(os.Kill)
		c.await("this replica leads", follower.logged)
		c.takesANewPolicy("after-the-leader", "Secret")
	})
	assert.LessOrEqual(t, len(failures), 1, "only a call in flight may fail: %q", failures)

	t.Log("restarting the API server")
	s.start()
	c.probeDuring(func() {}, func() {
		c.restartUnderLookups()
		c.takesANewPolicy("after-the-restart", "ServiceAccount")
	})
	assert.Empty(t, c.try(good))
}

// restartUnderLookups fails the test if a call is lost to the API server's restart.
func (c cluster) restartUnderLookups() {
	restarted := make(chan error, 1)
	go func() { restarted <- c.plane.Restart() }()
	for len(restarted) == 0 {
		// An API server that has not yet read its roles may refuse, but no Service sends calls to it.
		err := c.client.Get(c.t.Context(), kube.Namespaces.Path("", "shop"), new(kube.Object))
		if !assert.False(c.t, kube.IsTransient(err), "%v", err) {
			break
		}
		time.Sleep(glance)
	}
	require.NoError(c.t, <-restarted)
}
