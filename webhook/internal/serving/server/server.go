// Package server answers AdmissionReviews over HTTPS. It does not know where
// its policies or its certificate come from.
package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/serving/inflight"
	"github.com/stile-policy/stile/webhook/internal/serving/link"
)

// The default limits. JSON writes "<" as six bytes, so an update of an object
// near etcd's limit can send well over 12 MiB.
const (
	DefaultMaxBodyBytes     = 32 << 20
	DefaultMaxInFlightBytes = 32 << 20
	// An API server runs 200 writes at a time by default, each on a connection of its own.
	DefaultMaxConnections = 1024
)

const (
	headerTimeout = 10 * time.Second
	// Longer than client-go's 90 s, so that it is the client that closes an idle
	// connection: a close from this side can cross a request, and fail it.
	idleTimeout = 2 * time.Minute
)

// Config is what a [Server] needs.
type Config struct {
	// Rulebook returns what one request is judged by.
	Rulebook func() Rulebook
	// CheckPolicy, if set, answers /policyvalidate: the review of a policy that is being written.
	CheckPolicy func(ctx context.Context, review []byte) (reply []byte, err error)
	// Cluster is nil for a server whose paths are open.
	Cluster *Cluster
	// CheckCaller, if set, is asked before a connection's first review. It returns nil for an
	// API server, a [*Stranger] for anyone else, and any other error if it cannot tell. It must bound its own time.
	CheckCaller func(context.Context, Caller) error
	// AsksForCertificate asks each caller for a client certificate. Probes have none, so only CheckCaller insists.
	AsksForCertificate bool
	// OnStranger, if set, hears of each caller that is refused, and of the check that it failed.
	OnStranger func(check string)
	// FailsOpen takes every policy's failurePolicy for Ignore.
	FailsOpen bool
	// Shadow allows every request unchanged, once the observers have heard the real decision.
	Shadow    bool
	Observers []Observer
	// TimeWeight, if set, is asked before each review: 0 not to time its rules, or else how many reviews it stands for.
	TimeWeight func() int
	// Recorder, if set, hears of each request that validation lets pass, and answers /mark.
	Recorder Recorder
	// Certificate returns the certificate for one connection.
	Certificate func() *tls.Certificate
	// MaxBodyBytes is the size of the largest review.
	MaxBodyBytes int64
	// MaxInFlightBytes bounds the memory of the reviews in flight, apart from one that may overdraw.
	MaxInFlightBytes int64
	// MaxConnections bounds the connections that are open.
	MaxConnections int
	// OnDropConnection, if set, is called for each one that is closed to keep that bound.
	OnDropConnection func()
	Log              *slog.Logger
}

// Server is an admission webhook.
type Server struct {
	config Config
	link   link.Server
	gate   *inflight.Gate
	// slowQueue lets a few long evaluations run at a time. If hundreds shared the
	// processors, all would miss their deadlines, and a short one would wait behind them.
	slowQueue *fair.Queue
	answers   *inflight.Pool
	exchanges sync.Pool

	connections, refusals, ruleErrors, strangers, unknownPaths throttledLog
	// poison makes a use of released buffers show in tests.
	poison bool
}

// New returns a server that is not yet serving.
func New(config Config) *Server {
	s := &Server{config: config, gate: inflight.NewGate(config.MaxInFlightBytes), slowQueue: fair.NewDeadlineQueue(runtime.GOMAXPROCS(0))}
	s.answers = inflight.NewPool(sharedAnswerBytes, overdraftAnswerBytes)
	for _, throttled := range []*throttledLog{&s.connections, &s.refusals, &s.ruleErrors, &s.strangers, &s.unknownPaths} {
		throttled.log = config.Log
	}
	s.exchanges.New = s.newExchange

	s.link = link.Server{
		Handle: s.handle,
		TLS: &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return config.Certificate(), nil },
			// The API server speaks only HTTP/1.1 to a Service, and it is the cheaper of the two.
			NextProtos: []string{"http/1.1"},
			// The API server can use no part of a reply until it has all of it.
			DynamicRecordSizingDisabled: true,
		},
		HeadTimeout: headerTimeout, RequestTimeout: maxTimeout, IdleTimeout: idleTimeout,
		MaxConnections: config.MaxConnections,
		AcceptFailed:   s.acceptFailed, HandshakeFailed: s.handshakeFailed, Dropped: s.connectionDropped, Panicked: s.connectionPanicked,
	}
	if config.AsksForCertificate {
		s.link.TLS.ClientAuth = tls.RequestClientCert
	}
	return s
}

// Serve answers connections. It returns nil as soon as [Server.Shutdown] begins.
func (s *Server) Serve(listener net.Listener) error { return s.link.Serve(listener) }

func (s *Server) acceptFailed(err error) {
	s.connections.warn("a connection failed", func() []any { return []any{"error", err} })
}

func (s *Server) handshakeFailed(client net.Addr, err error) {
	s.connections.warn("a TLS handshake failed", func() []any { return []any{"client", client.String(), "error", err} })
}

// connectionPanicked hears of a panic outside a review. It leaves the path out, which may have the secret.
func (s *Server) connectionPanicked(cause any, stack []byte) {
	s.config.Log.Error("a request panicked", "panic", cause, "stack", string(stack))
}

func (s *Server) connectionDropped(client net.Addr) {
	s.connections.warn("a connection was closed, because too many are open (--max-connections)", func() []any {
		return []any{"client", client.String(), "limit", s.config.MaxConnections}
	})
	if s.config.OnDropConnection != nil {
		s.config.OnDropConnection()
	}
}

// Drain sends clients elsewhere, and goes on answering them: /readyz fails, and
// each connection is closed after its next reply.
func (s *Server) Drain() { s.link.Drain() }

// Shutdown stops listening and waits for the requests in flight. It cuts off
// those that outlast ctx or the longest timeout of a webhook.
func (s *Server) Shutdown(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, maxTimeout)
	defer cancel()
	err := s.link.Shutdown(ctx)
	if err != nil {
		return fmt.Errorf("stopped before every request was answered: %w", err)
	}
	return nil
}
