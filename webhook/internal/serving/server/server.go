// Package server answers AdmissionReviews over HTTPS. It does not know where
// its policies or its certificate come from.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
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
	headerTimeout  = 10 * time.Second
	maxHeaderBytes = 16 << 10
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
	// API server, a [*Stranger] for anyone else, and any other error if it cannot tell.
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
	// Recorder, if set, hears of each request that validation lets pass, and answers /mark.
	Recorder Recorder
	// OnReview, if set, is called as each review begins.
	OnReview func()
	// OnHeavyReview, if set, is called for each review on which hundreds of rules ran.
	OnHeavyReview func()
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
	http   http.Server
	gate   *inflight.Gate
	// slowQueue lets a few long evaluations run at a time. If hundreds shared the
	// processors, all would miss their deadlines, and a short one would wait behind them.
	slowQueue *fair.Queue
	answers   *inflight.Pool
	exchanges sync.Pool
	draining  atomic.Bool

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

	s.http = http.Server{
		Handler:           s,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       maxTimeout,
		WriteTimeout:      maxTimeout + link.WriteSlack,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ConnState:         link.TrackState,
		ErrorLog:          log.New(&s.connections, "", 0),
	}
	if config.CheckCaller != nil {
		s.http.ConnContext = withConnection
	}
	return s
}

// Serve answers connections. It returns nil as soon as [Server.Shutdown] begins.
func (s *Server) Serve(listener net.Listener) error {
	secure := &link.Listener{
		Listener: listener,
		TLS: &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.config.Certificate(), nil },
			// The API server speaks only HTTP/1.1 to a Service, and it is the cheaper of the two.
			NextProtos: []string{"http/1.1"},
		},
		MaxConnections: s.config.MaxConnections,
		Dropped:        s.connectionDropped,
		HandshakeFailed: func(client net.Addr, err error) {
			s.connections.warn("a TLS handshake failed", func() []any { return []any{"client", client.String(), "error", err} })
		},
	}
	if s.config.AsksForCertificate {
		secure.TLS.ClientAuth = tls.RequestClientCert
	}
	if err := s.http.Serve(secure); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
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
func (s *Server) Drain() { s.draining.Store(true) }

// Shutdown stops listening and waits for the requests in flight. It cuts off
// those that outlast ctx or the longest timeout of a webhook.
func (s *Server) Shutdown(ctx context.Context) error {
	s.Drain()
	ctx, cancel := context.WithTimeout(ctx, maxTimeout)
	defer cancel()
	if err := s.http.Shutdown(ctx); err != nil {
		return errors.Join(fmt.Errorf("stopped before every request was answered: %w", err), s.http.Close())
	}
	return nil
}
