//go:build e2e

package incluster

import (
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func (r *replica) awaitCleanExit() {
	select {
	case <-r.exited:
		assert.Zero(r.c.t, r.command.ProcessState.ExitCode())
	case <-time.After(patience):
		require.Fail(r.c.t, "the replica did not end")
	}
}

// terminate ends a replica as Kubernetes does, where the endpoint goes after the signal.
func (r *replica) terminate() {
	require.NoError(r.c.t, r.command.Process.Signal(syscall.SIGTERM))
	r.c.await("msg=draining", r.logged)
	r.service.leave(r)
	r.awaitCleanExit()
}

// load keeps several clients sending good and bad objects until stop. Any answer but the right one fails the test.
func (c cluster) load(clients int) (stop func() (requests int64)) {
	var sent atomic.Int64
	done := make(chan struct{})
	var group sync.WaitGroup
	for range clients {
		group.Go(func() {
			for !c.t.Failed() {
				select {
				case <-done:
					return
				default:
					c.decidesRightly()
					sent.Add(2)
				}
			}
		})
	}
	return sync.OnceValue(func() int64 {
		close(done)
		group.Wait()
		return sent.Load()
	})
}

func (r *replica) awaitMoreReviews() {
	const some = 100
	before := r.count("stile_reviews_total")
	require.Eventually(r.c.t, func() bool { return r.count("stile_reviews_total") >= before+some }, patience, glance)
}

func terminationUnderLoad(c cluster, t *testing.T) {
	s, leader := c.serve("--shutdown-delay", "5s")
	slow := c.newBackend()
	slow.set(slow.hold)
	c.enforce(lookingUp("slow", "webhookConfiguration: {timeoutSeconds: 30},", slow.entry(), "a"))
	c.await(`"timeoutSeconds":30`, func() string { return c.read(validating) })
	lease := kube.Leases.Path("stile-system", "stile-leader")
	require.Contains(t, c.read(lease), leader.address)
	successor := s.launch()
	c.await("msg=ready", successor.logged)

	// The successor is not yet in the service, so the leader has every connection.
	defer c.load(8)()
	leader.awaitMoreReviews()
	var inFlight sync.WaitGroup
	defer inFlight.Wait()
	inFlight.Go(func() { assert.Contains(t, c.try(named("slow-red")), "wrong colour") })
	inFlight.Go(func() { assert.Empty(t, c.try(named("slow-other"))) })
	slow.awaitHeld(t, 2)

	s.join(successor)
	require.NoError(t, leader.command.Process.Signal(syscall.SIGTERM))
	c.await("msg=draining", leader.logged)
	assert.False(t, leader.isReady())
	s.leave(leader) // In a cluster, too, the endpoint goes after the signal.

	c.await("shutting down", leader.logged)
	assert.EqualValues(t, 2, slow.held.Load(), "two requests must outlast the listener")
	slow.release()
	leader.awaitCleanExit()
	assert.NotRegexp(t, `"holderIdentity":"[^"]*`+leader.address, c.read(lease), "the Lease must be freed, not left to expire")

	successor.awaitMoreReviews()
	c.takesANewPolicy("after-the-signal", "Secret")
}
