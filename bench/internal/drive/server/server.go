// Package server runs a webhook as a process of its own, so that its CPU time
// and memory can be told from the load generator's.
package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"sync"
	"time"
)

const (
	pollInterval = 5 * time.Millisecond
	startTimeout = time.Minute
	maxLog       = 16 << 10
)

// Server is a running webhook.
type Server struct {
	// URL is "https://127.0.0.1:PORT".
	URL string
	PID int
	// ReadyAfter is the time from starting the program to its first 200 at /readyz.
	ReadyAfter time.Duration

	kill   context.CancelFunc
	exited chan struct{}
	log    logTail
}

// Start runs a program with --listen, --tls-cert and --tls-key after its
// arguments, and waits until it is ready. The program must log its address. It
// ends at [Server.Stop], or when ctx does.
func Start(ctx context.Context, certificate Certificate, program string, args ...string) (*Server, error) {
	return StartAt(ctx, certificate, "", "/readyz", program, slices.Concat(args,
		[]string{"--listen", "127.0.0.1:0", "--tls-cert", certificate.CertFile, "--tls-key", certificate.KeyFile})...)
}

// StartAt is [Start] for a program with other flags, which args must hold. It is
// ready at its first 200 at readyPath. If address is empty the program must log it.
func StartAt(ctx context.Context, certificate Certificate, address, readyPath, program string, args ...string) (*Server, error) {
	ctx, kill := context.WithCancel(ctx)
	s := &Server{kill: kill, exited: make(chan struct{}), log: logTail{found: address}}
	command := exec.CommandContext(ctx, program, args...)
	command.Stdout, command.Stderr = &s.log, &s.log
	command.WaitDelay = time.Second
	start := time.Now()
	if err := command.Start(); err != nil {
		kill()
		return nil, err
	}
	s.PID = command.Process.Pid
	go func() {
		defer close(s.exited)
		_ = command.Wait() // ProcessState says the same.
	}()
	if err := s.awaitReady(ctx, certificate, readyPath); err != nil {
		s.Stop()
		return nil, fmt.Errorf("%s: %w (%s); its log:\n%s", program, err, command.ProcessState, s.log.text)
	}
	s.ReadyAfter = time.Since(start)
	return s, nil
}

// Stop kills the process, and waits for it to go.
func (s *Server) Stop() {
	s.kill()
	<-s.exited
}

func (s *Server) awaitReady(ctx context.Context, certificate Certificate, path string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	transport := &http.Transport{TLSClientConfig: certificate.Client.Clone()}
	defer transport.CloseIdleConnections()
	err := errors.New("it has logged no address")
	for {
		if address := s.log.address(); address != "" {
			s.URL = "https://" + address
			if err = probe(ctx, transport, s.URL+path); err == nil {
				return nil
			}
		}
		select {
		case <-s.exited:
			return errors.New("it ended before it was ready")
		case <-ctx.Done():
			return fmt.Errorf("it did not get ready: %w", errors.Join(ctx.Err(), err))
		case <-time.After(pollInterval):
		}
	}
}

func probe(ctx context.Context, transport *http.Transport, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	if err := response.Body.Close(); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d", request.URL.Path, response.StatusCode)
	}
	return nil
}

// listenAddress needs a character after the port, which may arrive in two writes.
var listenAddress = regexp.MustCompile(`(127\.0\.0\.1:[1-9]\d*)\D`)

var metricsAddress = regexp.MustCompile(`serving metrics.*?` + listenAddress.String())

// logTail keeps the end of a process's output, the address of its metrics, and the first other address.
type logTail struct {
	mu      sync.Mutex
	text    []byte
	found   string
	metrics string
}

func (l *logTail) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p...)
	if l.found == "" {
		l.findAddresses()
	}
	l.text = l.text[max(0, len(l.text)-maxLog):]
	return len(p), nil
}

// findAddresses relies on the metrics being served before the reviews are.
func (l *logTail) findAddresses() {
	if match := metricsAddress.FindSubmatch(l.text); match != nil {
		l.metrics = string(match[1])
	}
	for _, match := range listenAddress.FindAllSubmatch(l.text, -1) {
		if address := string(match[1]); address != l.metrics {
			l.found = address
			return
		}
	}
}

func (l *logTail) metricsAddress() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.metrics
}

func (l *logTail) address() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.found
}
