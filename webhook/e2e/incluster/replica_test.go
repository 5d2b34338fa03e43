//go:build e2e

package incluster

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/require"
)

var background = context.Background()

// replica is a running `stile serve`.
type replica struct {
	c                cluster
	service          *service
	command          *exec.Cmd
	address, metrics string
	exited           chan struct{}

	mu  sync.Mutex
	log strings.Builder
}

// service stands in for a Service: it passes each connection to a replica that is ready.
type service struct {
	c        cluster
	listener net.Listener
	turn     atomic.Int64
	// prefix starts the registered paths. It is kept here for the times when the API server cannot be asked.
	prefix string

	mu sync.Mutex
	// source is the address that the replicas see calls come from.
	source   string
	replicas []*replica
	conns    []net.Conn
}

func (c cluster) newService() *service {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = listener.Close() })
	s := &service{c: c, listener: listener, source: apiServerAddress}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go s.pass(client)
		}
	}()
	return s
}

func (s *service) pass(client net.Conn) {
	defer func() { _ = client.Close() }()
	s.mu.Lock()
	replicas, dialer := s.replicas, dialerAt(s.source)
	s.conns = append(s.conns, client)
	s.mu.Unlock()
	for i, first := 0, int(s.turn.Add(1)); i < len(replicas); i++ {
		if server, err := dialer.Dial("tcp", replicas[(first+i)%len(replicas)].address); err == nil {
			go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
			_, _ = io.Copy(client, server)
			return
		}
	}
}

// translate has new connections come from another address, as they do through a NAT.
func (s *service) translate(source string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.source = source
}

// hangUp makes the API server shake hands again.
func (s *service) hangUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		_ = conn.Close()
	}
	s.conns = nil
}

var addressLine = regexp.MustCompile(`msg="?serving( metrics")? address=(\S+)`)

// start returns once the replica is ready and in the service.
func (s *service) start(flags ...string) *replica {
	r := s.launch(flags...)
	s.join(r)
	return r
}

// launch returns once the replica listens, ready or not.
func (s *service) launch(flags ...string) *replica {
	t := s.c.t
	r := &replica{c: s.c, service: s, exited: make(chan struct{})}
	r.command = exec.Command(s.c.program, append([]string{
		"serve", "--kubeconfig", filepath.Join(s.c.dir, "stile.kubeconfig"), "--url", "https://" + s.listener.Addr().String(),
		"--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0",
	}, flags...)...)
	stderr, err := r.command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, r.command.Start())
	go func() {
		defer close(r.exited)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			r.mu.Lock()
			r.log.WriteString(lines.Text() + "\n")
			r.mu.Unlock()
		}
		_ = r.command.Wait()
	}()
	t.Cleanup(func() {
		if r.stop(os.Interrupt); t.Failed() {
			t.Log(r.logged())
		}
	})
	s.c.await("msg=serving", r.logged)
	found := addressLine.FindAllStringSubmatch(r.logged(), 2)
	r.metrics, r.address = found[0][2], found[1][2]
	return r
}

func (s *service) join(r *replica) {
	s.c.await("msg=ready", r.logged)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replicas = append(s.replicas, r)
}

// leave sends the replica no new connection. Those that it has stay open.
func (s *service) leave(r *replica) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replicas = slices.DeleteFunc(slices.Clone(s.replicas), func(other *replica) bool { return other == r })
}

func (r *replica) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

// loggedFromNow gives what the replica logs after this call.
func (r *replica) loggedFromNow() func() string {
	before := len(r.logged())
	return func() string { return r.logged()[before:] }
}

func (r *replica) stop(signal os.Signal) {
	_ = r.command.Process.Signal(signal) // It may have ended already.
	<-r.exited
}

// count adds up the series that start with prefix.
func (r *replica) count(prefix string) (sum float64) {
	response, err := http.Get("http://" + r.metrics + "/metrics")
	require.NoError(r.c.t, err)
	defer func() { _ = response.Body.Close() }()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if line := lines.Text(); strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
			require.NoError(r.c.t, err)
			sum += value
		}
	}
	return sum
}
