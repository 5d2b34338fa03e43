package link

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/serving/certs"
	"github.com/stile-policy/stile/webhook/internal/testenv/reviews"
)

const (
	get  = "GET / HTTP/1.1\r\nHost: stile\r\n\r\n"
	post = "POST / HTTP/1.1\r\nHost: stile\r\n"
)

type fixture struct {
	*Server
	t        *testing.T
	address  string
	trust    *tls.Config
	failures chan error
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return listener
}

func start(t *testing.T, handle func(*Request)) fixture { return startOn(t, listen(t), handle) }

func startOn(t *testing.T, listener net.Listener, handle func(*Request)) fixture {
	pair, ca, err := certs.SelfSigned("")
	require.NoError(t, err)
	failures := make(chan error, 1)
	s := &Server{
		Handle: handle, TLS: &tls.Config{Certificates: []tls.Certificate{*pair}}, MaxConnections: 10,
		HeadTimeout: time.Hour, RequestTimeout: time.Hour, IdleTimeout: time.Hour,
		AcceptFailed:    func(err error) { failures <- err },
		HandshakeFailed: func(_ net.Addr, err error) { failures <- err },
		Dropped:         func(net.Addr) {},
		Panicked:        func(cause any, stack []byte) { t.Errorf("%v\n%s", cause, stack) },
	}
	served := make(chan error)
	go func() { served <- s.Serve(listener) }()
	t.Cleanup(func() {
		assert.NoError(t, s.Shutdown(context.Background()))
		assert.NoError(t, <-served)
	})
	return fixture{s, t, listener.Addr().String(), reviews.NewClient(ca).Transport.(*http.Transport).TLSClientConfig, failures}
}

func echo(r *Request) {
	body, err := io.ReadAll(r)
	if err != nil {
		r.ReplyText(http.StatusBadRequest, err.Error())
		return
	}
	r.Reply(http.StatusOK, "text/plain", body)
}

type client struct {
	*tls.Conn
	t       *testing.T
	replies *bufio.Reader
}

func (f fixture) dial() client {
	conn, err := tls.Dial("tcp", f.address, f.trust)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	return client{conn, f.t, bufio.NewReader(conn)}
}

func (c client) send(text string) {
	_, err := io.WriteString(c, text)
	require.NoError(c.t, err)
}

type answer struct {
	status int
	body   string
	closes bool
}

func (c client) next() answer {
	response, err := http.ReadResponse(c.replies, nil)
	require.NoError(c.t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	require.NoError(c.t, response.Body.Close())
	return answer{response.StatusCode, string(body), response.Close}
}

// rest is all that comes before the server closes the connection.
func (c client) rest() string {
	text, _ := io.ReadAll(c.replies) // A connection that is cut off ends in an error.
	return string(text)
}
