package server

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// pipes is a listener without sockets, which would keep synctest's clock from moving.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, isOpen := <-p; isOpen {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error { close(p); return nil }

func (pipes) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	p <- far
	return near, nil
}

// startOnPipes is start without sockets.
func startOnPipes(t testing.TB, adjust ...func(*Config)) fixture {
	listener := make(pipes)
	f := startOn(t, listener, adjust...)
	f.transport().DialContext = listener.dial
	return f
}

// dialNewServer returns a connection whose handshake has not begun.
func dialNewServer(t *testing.T) *tls.Conn {
	f := startOnPipes(t)
	near, err := f.transport().DialContext(t.Context(), "", "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, near.Close()) })
	config := f.transport().TLSClientConfig
	config.ServerName = "127.0.0.1"
	return tls.Client(near, config)
}

func TestAClientThatStallsIsServedUpToTheLimitAndNoLater(t *testing.T) {
	const begun, ended = "GET /livez HTTP/1.1\r\n", "Host: stile\r\n\r\n"
	for name, c := range map[string]struct {
		before, after string
		readsFirst    bool
		limit         time.Duration
	}{
		"before the handshake": {after: begun + ended, limit: 10 * time.Second},
		"in the headers":       {before: begun, after: ended, limit: 10 * time.Second},
		"before the reply":     {before: begun + ended, limit: 30 * time.Second},
		"between requests":     {before: begun + ended, readsFirst: true, after: begun + ended, limit: 2 * time.Minute},
	} {
		for pause, want := range map[time.Duration]bool{c.limit - time.Second: true, c.limit + 7*time.Second: false} {
			synctest.Test(t, func(t *testing.T) {
				conn := dialNewServer(t)
				replies := bufio.NewReader(conn)
				isServed := func() bool {
					response, err := http.ReadResponse(replies, nil)
					return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
				}
				if c.before != "" {
					fmt.Fprint(conn, c.before)
				}
				require.True(t, !c.readsFirst || isServed(), name)
				time.Sleep(pause)
				if c.after != "" {
					fmt.Fprint(conn, c.after)
				}
				assert.Equal(t, want, isServed(), "%s, for %s", name, pause)
			})
		}
	}
}
