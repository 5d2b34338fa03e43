package link

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/serving/certs"
	"github.com/stile-policy/stile/webhook/internal/testenv/reviews"
)

const soon = 20 * time.Millisecond

type fixture struct {
	*Listener
	client   *tls.Config
	failures chan error
}

func listen(t *testing.T) fixture {
	pair, ca, err := certs.SelfSigned("")
	require.NoError(t, err)
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	failures := make(chan error, 1)
	return fixture{
		&Listener{
			Listener: socket, TLS: &tls.Config{Certificates: []tls.Certificate{*pair}}, MaxConnections: 10,
			HandshakeFailed: func(_ net.Addr, err error) { failures <- err },
		},
		reviews.NewClient(ca).Transport.(*http.Transport).TLSClientConfig, failures,
	}
}

func connect(t *testing.T) (server, client net.Conn) {
	f := listen(t)
	socket, err := net.Dial("tcp", f.Addr().String())
	require.NoError(t, err)
	f.client.ServerName = "localhost"
	client = tls.Client(socket, f.client)
	server, err = f.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = socket.Close(), server.Close() })
	go func() { _, _ = io.WriteString(client, "hi") }()
	require.NoError(t, read(server))
	return server, client
}

func read(c net.Conn) error {
	_, err := io.ReadFull(c, make([]byte, 2))
	return err
}

func TestAReadEndsAtTheLatestDeadlineThatWasSet(t *testing.T) {
	server, client := connect(t)
	require.NoError(t, server.SetReadDeadline(time.Now().Add(soon)))
	require.ErrorIs(t, read(server), os.ErrDeadlineExceeded)

	for _, later := range []time.Time{time.Now().Add(time.Hour), {}} {
		require.NoError(t, server.SetReadDeadline(later))
		time.AfterFunc(2*soon, func() { _, _ = io.WriteString(client, "hi") })
		require.NoError(t, read(server), "the socket's stale deadline must not show")
	}

	time.AfterFunc(soon, func() { _ = server.SetReadDeadline(time.Now()) })
	assert.ErrorIs(t, read(server), os.ErrDeadlineExceeded, "a blocked read must see a new deadline")
}

func TestAWriteToAClientThatDoesNotReadEnds(t *testing.T) {
	server, _ := connect(t)
	require.NoError(t, server.SetWriteDeadline(time.Now().Add(time.Hour)))
	_, err := server.Write([]byte("hi"))
	require.NoError(t, err)
	require.NoError(t, server.SetWriteDeadline(time.Now().Add(soon)))
	for err == nil {
		_, err = server.Write(make([]byte, 1<<20))
	}
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestAHandlerLearnsThatItsClientHasLeft(t *testing.T) {
	f, begun, ended := listen(t), make(chan bool), make(chan bool)
	go func() {
		_ = http.Serve(f, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			close(begun)
			<-r.Context().Done()
			close(ended)
		}))
	}()
	client, err := tls.Dial("tcp", f.Addr().String(), f.client)
	require.NoError(t, err)
	_, err = io.WriteString(client, "GET / HTTP/1.1\r\nHost: stile\r\n\r\n")
	require.NoError(t, err)
	<-begun
	require.NoError(t, client.Close())
	<-ended
}

func TestPlainHTTPIsToldSo(t *testing.T) {
	f := listen(t)
	go func() { _ = http.Serve(f, http.NotFoundHandler()) }()
	response, err := http.Post("http://"+f.Addr().String(), "", strings.NewReader(""))
	require.NoError(t, err)
	assert.NoError(t, response.Body.Close())
	assert.Equal(t, http.StatusBadRequest, response.StatusCode)
	assert.ErrorContains(t, <-f.failures, "does not look like a TLS handshake")
}
