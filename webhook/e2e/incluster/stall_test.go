//go:build e2e

package incluster

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// leavesWithin is how long a replica that is behind another may go on serving.
const leavesWithin = 15 * time.Second

func stalledReplica(c cluster, t *testing.T) {
	leadersLink, followersLink := c.newRelay(), c.newRelay()
	s, leader := c.serve("--kubeconfig", leadersLink.kubeconfig)
	follower := s.start("--kubeconfig", followersLink.kubeconfig)
	c.enforce(banning("before-the-stall", "early"))
	require.Contains(t, follower.judge("fail", "early"), "it is banned", "Ready must speak for the follower")

	followersLink.stall()
	stalledAt := time.Now()
	path := c.lend(banning("during-the-stall", "late"))
	var lastStatus string
	for {
		// The status is read first: if the replica serves afterwards, it did so at that time.
		status := c.read(path)
		if !follower.isReady() {
			break
		}
		require.NotContains(t, status, `"reason":"Succeeded"`, "it is Ready while a replica that lacks it serves")
		require.Less(t, time.Since(stalledAt), leavesWithin, "the stalled replica still serves")
		lastStatus = status
		time.Sleep(glance)
	}
	t.Logf("the stalled replica left service after %.1f s", time.Since(stalledAt).Seconds())
	assert.Contains(t, lastStatus, `"reason":"ReplicaBehind"`)
	assert.Contains(t, lastStatus, follower.address+" does not have it yet")
	assert.NotContains(t, lastStatus, strings.TrimPrefix(s.prefix, "/secret-"))
	assert.Contains(t, follower.judge("fail", "late"), "HTTP 503")
	assert.Contains(t, follower.judge("fail", "bad"), "HTTP 503")
	assert.Equal(t, 1.0, follower.count("stile_behind"))
	assert.True(t, leader.isReady())

	t.Log("the policy holds once it is Ready, although the stalled replica still gets calls")
	c.awaitIn(path, `"reason":"Succeeded"`)
	turnedAway := follower.count(`stile_refused_reviews_total`)
	c.await("", func() string {
		s.hangUp()
		time.Sleep(glance)
		require.NotEmpty(t, c.try(named("late")), "a forbidden object was admitted")
		if follower.count(`stile_refused_reviews_total`) == turnedAway {
			return "no call has reached the stalled replica"
		}
		return ""
	})
	s.leave(follower) // A Service drops a replica that is not ready.
	c.awaitAnswer(named("late"), "it is banned")

	t.Log("mended, it serves again, and never without the policy")
	followersLink.mend()
	follower.awaitBan("late")
	assert.True(t, follower.isReady())
	s.join(follower)

	t.Log("a stalled leader leaves too, even if nothing changes, and the other takes over")
	leadersLink.stall()
	stalledAt = time.Now()
	for leader.isReady() {
		require.Less(t, time.Since(stalledAt), leavesWithin, "the stalled leader still serves")
		time.Sleep(glance)
	}
	t.Logf("the stalled leader left service after %.1f s", time.Since(stalledAt).Seconds())
	s.leave(leader)
	c.enforce(banning("after-the-leader", "last"))
	assert.Contains(t, leader.judge("fail", "last"), "HTTP 503")
	assert.Contains(t, follower.judge("fail", "last"), "it is banned")
	leadersLink.mend()
	leader.awaitBan("last")
	s.join(leader)

	t.Log("when all are cut off, all go on deciding")
	leadersLink.stall()
	followersLink.stall()
	defer leadersLink.mend()
	defer followersLink.mend()
	for end := time.Now().Add(leavesWithin); time.Now().Before(end) && !t.Failed(); time.Sleep(10 * glance) {
		for _, r := range []*replica{leader, follower} {
			assert.True(t, r.isReady())
			assert.Empty(t, r.judge("fail", "good"))
			assert.Contains(t, r.judge("fail", "late"), "it is banned")
		}
		c.decidesRightly()
	}
}

// awaitBan waits until the replica denies a name, and fails the test if it admits it first.
func (r *replica) awaitBan(name string) {
	r.c.t.Helper()
	r.c.await("it is banned", func() string {
		refusal := r.judge("fail", name)
		require.NotEmpty(r.c.t, refusal)
		return refusal
	})
}
