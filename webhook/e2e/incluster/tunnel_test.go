//go:build e2e

package incluster

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// podBehindTunnel is from a range kept for examples. It is only a name in the tunnel, and nothing dials it.
const podBehindTunnel = "192.0.2.1"

// tunnel stands in for Konnectivity: all of the API server's connections to Pods go through it, and end at one replica.
type tunnel struct {
	t      *testing.T
	socket string
	end    atomic.Pointer[replica]
}

func newTunnel(t *testing.T) *tunnel {
	u := &tunnel{t: t, socket: filepath.Join(t.TempDir(), "tunnel")}
	listener, err := net.Listen("unix", u.socket)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go u.pass(client)
		}
	}()
	return u
}

func (u *tunnel) apiServerFlag() string {
	return "--egress-selector-config-file " + tempFile(u.t, fmt.Sprintf(`{"apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration",
		"egressSelections": [{"name": "cluster", "connection": {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": %q}}}}]}`, u.socket))
}

func (u *tunnel) leadTo(r *replica) { u.end.Store(r) }

func (u *tunnel) pass(client net.Conn) {
	defer func() { _ = client.Close() }()
	_, err := http.ReadRequest(bufio.NewReader(client))
	end := u.end.Load()
	if err != nil || end == nil {
		return
	}
	if server, err := net.Dial("tcp", end.address); err == nil {
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
		_, _ = io.Copy(client, server)
	}
}
