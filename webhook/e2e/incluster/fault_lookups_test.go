//go:build e2e

package incluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// backend is a service for policies to call, whose behaviour a test changes. At first it answers "red".
type backend struct {
	url     string
	handler atomic.Pointer[http.HandlerFunc]
	// held counts the calls that it has not answered, and whose caller is still there.
	held     atomic.Int32
	released chan struct{}
	release  func()
}

func (c cluster) newBackend() *backend {
	b := &backend{released: make(chan struct{})}
	b.release = sync.OnceFunc(func() { close(b.released) })
	b.set(sayRed)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*b.handler.Load())(w, r) }))
	c.t.Cleanup(server.Close)
	c.t.Cleanup(b.release)
	b.url = server.URL
	return b
}

func (b *backend) set(handler http.HandlerFunc) { b.handler.Store(&handler) }

// entry has a URL for each object, so that no two of them share a call.
func (b *backend) entry() string {
	return `apiCall: {service: {url: "` + b.url + `/{{ request.object.metadata.name }}"}}`
}

func sayRed(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `"red"`) }

func (b *backend) hold(w http.ResponseWriter, r *http.Request) {
	b.held.Add(1)
	defer b.held.Add(-1)
	select {
	case <-b.released:
		sayRed(w, r)
	case <-r.Context().Done():
	}
}

func (b *backend) awaitHeld(t *testing.T, count int32) {
	t.Helper()
	require.Eventually(t, func() bool { return b.held.Load() >= count }, patience, glance)
}

func slowAndFailingLookUps(c cluster, t *testing.T) {
	c.serve()
	sick, sound := c.newBackend(), c.newBackend()
	c.enforce(lookingUp("closed", "", sick.entry(), "a"))
	c.enforce(lookingUp("open", failOpen, sick.entry(), "a"))
	c.enforce(lookingUp("sound", "", sound.entry(), "a"))
	c.enforce(strings.Replace(lookingUp("audited", "", sick.entry(), "a"), "Enforce", "Audit", 1))
	// By their names, these run after one that calls the sick service for the same object.
	c.enforce(policy("open-banned", failOpen, forNames("open-banned")+`validate: {message: it is banned, deny: {}}`))
	c.enforce(lookingUp("audited-sound", "", sound.entry(), "a"))
	recovers := func() {
		sick.set(sayRed)
		c.awaitColour("closed", "red")
		c.awaitColour("open", "red")
	}
	recovers()

	for cause, handler := range map[string]http.HandlerFunc{
		"HTTP 500": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"not JSON": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"EOF":      func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"unexpected EOF": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "100")
			sayRed(w, r)
		},
	} {
		sick.set(handler)
		assert.Contains(t, c.try(named("closed-other")), cause)
		assert.Empty(t, c.try(named("open-red")), cause)
		assert.Empty(t, c.try(named("audited-red")), cause)
		c.decidesRightly()
		recovers()
	}

	t.Log("a service that hangs harms only the rules that call it")
	sick.set(sick.hold)
	var requests sync.WaitGroup
	defer requests.Wait()
	const turns = 8
	for i := range 2 * turns {
		requests.Go(func() { assert.Contains(t, c.try(named(fmt.Sprint("closed-", i))), "denied the request") })
	}
	requests.Go(func() { assert.Empty(t, c.try(named("open-red"))) })
	requests.Go(func() { assert.Empty(t, c.try(named("audited-red"))) })
	requests.Go(func() { assert.Contains(t, c.try(named("open-banned")), "it is banned") })
	requests.Go(func() { assert.Empty(t, c.try(named("audited-sound-other"))) })
	requests.Go(func() { assert.Contains(t, c.try(named("audited-sound-red")), "wrong colour") })
	sick.awaitHeld(t, turns)
	assert.Contains(t, c.try(named("sound-red")), "wrong colour")
	assert.Empty(t, c.try(named("sound-other")))
	c.decidesRightly()
	requests.Wait()

	t.Log("the calls that hung do not hold up the first ones after them")
	sick.set(sayRed)
	assert.Contains(t, c.try(named("open-red")), "wrong colour")
	assert.Empty(t, c.try(named("closed-0")))
	recovers()
}
