package link

import (
	"context"
	"net"
	"net/http"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShutdownClosesIdleConnectionsAndCutsOffLateRequests(t *testing.T) {
	f := start(t, echo)
	resting, late := f.dial(), f.dial()
	resting.send(get)
	resting.next()
	late.send(post + "Expect: 100-continue\r\nContent-Length: 2\r\n\r\n")
	require.Equal(t, http.StatusContinue, late.next().status)

	ctx, giveUp := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- f.Shutdown(ctx) }()
	assert.Empty(t, resting.rest())
	giveUp()
	assert.ErrorIs(t, <-stopped, context.Canceled)
	assert.Empty(t, late.rest())
}

// shortListener runs out of file descriptors once.
type shortListener struct {
	net.Listener
	once sync.Once
}

func (l *shortListener) Accept() (_ net.Conn, err error) {
	l.once.Do(func() { err = &net.OpError{Op: "accept", Err: syscall.EMFILE} })
	if err != nil {
		return nil, err
	}
	return l.Listener.Accept()
}

func TestAShortageDoesNotEndTheServer(t *testing.T) {
	f := startOn(t, &shortListener{Listener: listen(t)}, echo)
	assert.ErrorIs(t, <-f.failures, syscall.EMFILE)
	c := f.dial()
	c.send(get)
	assert.Equal(t, http.StatusOK, c.next().status)
}
