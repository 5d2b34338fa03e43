//go:build e2e

package incluster

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/require"
)

// relay is the network between a replica and the API server, which a test can cut or stall.
// The API server's calls to the replica do not pass through it.
type relay struct {
	apiServer, kubeconfig string
	isStalled             atomic.Bool

	mu    sync.Mutex
	isCut bool
	conns []net.Conn
}

func (c cluster) newRelay() *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = listener.Close() })
	r := &relay{apiServer: strings.TrimPrefix(c.plane.URL, "https://"), kubeconfig: filepath.Join(c.t.TempDir(), "kubeconfig")}
	direct, err := os.ReadFile(filepath.Join(c.dir, "stile.kubeconfig"))
	require.NoError(c.t, err)
	require.NoError(c.t, os.WriteFile(r.kubeconfig, []byte(strings.ReplaceAll(string(direct), r.apiServer, listener.Addr().String())), 0o600))
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.pass(client)
		}
	}()
	return r
}

func (r *relay) pass(client net.Conn) {
	defer func() { _ = client.Close() }()
	r.mu.Lock()
	isCut := r.isCut
	r.conns = append(r.conns, client)
	r.mu.Unlock()
	if isCut {
		return
	}
	if server, err := net.Dial("tcp", r.apiServer); err == nil {
		go func() { _, _ = io.Copy(lossy{server, r}, client); _ = server.Close() }()
		_, _ = io.Copy(lossy{client, r}, server)
	}
}

// lossy swallows what is written while its relay is stalled.
type lossy struct {
	to    io.Writer
	relay *relay
}

func (l lossy) Write(data []byte) (int, error) {
	if l.relay.isStalled.Load() {
		return len(data), nil
	}
	return l.to.Write(data)
}

// stall leaves the connections open and takes new ones, but passes no byte on until mend.
func (r *relay) stall() { r.isStalled.Store(true) }

// cut closes every connection, and refuses new ones until mend.
func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.isCut, r.conns = true, nil
}

func (r *relay) mend() {
	if r.isStalled.Load() {
		r.cut() // A connection that has lost bytes cannot go on.
		r.isStalled.Store(false)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isCut = false
}
