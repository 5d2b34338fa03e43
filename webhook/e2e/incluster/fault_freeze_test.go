//go:build e2e

package incluster

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func frozenAPIServer(c cluster, t *testing.T) {
	s, leader := c.serve()
	follower := s.start()
	c.lend(colour("shop", "red"))
	c.enforce(lookingUp("watched", "", colourByWatch, colourInObject))
	c.enforce(lookingUp("closed", "", colourByCall, colourInObject))
	c.enforce(lookingUp("open", failOpen, colourByCall, colourInObject))
	for _, name := range []string{"watched", "closed", "open"} {
		c.awaitColour(name, "red")
	}
	// The ConfigMap is watched once a look-up of it makes no call.
	c.await("wrong colour", func() string {
		const gets = `stile_api_calls_total{code="200",method="GET"}`
		if before, refusal := leader.count(gets), leader.judge("fail", "watched-red"); leader.count(gets) == before {
			return refusal
		}
		return "it made a call"
	})

	sinceFreeze := leader.loggedFromNow()
	require.NoError(t, c.plane.Freeze())
	defer func() { assert.NoError(t, c.plane.Thaw()) }()
	newcomer := s.launch()
	decidesAlone := func() {
		assert.True(t, leader.isReady())
		assert.Empty(t, leader.judge("fail", "good"))
		assert.Contains(t, leader.judge("fail", "bad"), "bad name")
		assert.Empty(t, leader.judge("fail", "watched-other"))
		assert.Contains(t, leader.judge("fail", "watched-red"), "wrong colour")
		assert.Regexp(t, "^denied: (?s:.*)no answer came in time", leader.judge("fail", "closed-other"))
		assert.Empty(t, leader.judge("ignore", "open-red"))
	}
	decidesAlone()
	c.await("no longer leads", sinceFreeze)
	assert.Zero(t, leader.count("stile_leader")+follower.count("stile_leader"))
	decidesAlone()

	t.Log("a replica that starts now admits nothing, and one that is told to end does")
	assert.False(t, newcomer.isReady())
	assert.Contains(t, newcomer.judge("fail", "bad"), "HTTP 503")
	require.NoError(t, follower.command.Process.Signal(syscall.SIGTERM))
	follower.awaitCleanExit()

	require.NoError(t, c.plane.Thaw())
	c.awaitColour("closed", "red")
	s.join(newcomer)
	c.mustApply(colour("shop", "blue"))
	c.takesANewPolicy("after-the-freeze", "Secret")
	for _, r := range []*replica{leader, newcomer} {
		for name, webhook := range map[string]string{"watched": "fail", "closed": "fail", "open": "ignore"} {
			c.await("wrong colour", func() string { return r.judge(webhook, name+"-blue") })
			assert.Empty(t, r.judge(webhook, name+"-red"))
		}
	}
	assert.Equal(t, 1.0, leader.count("stile_leader")+newcomer.count("stile_leader"))
	c.decidesRightly()
}
