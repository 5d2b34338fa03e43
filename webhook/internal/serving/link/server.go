// Package link serves HTTP/1.1 over TLS. On a connection that is open, a request
// allocates nothing, starts no goroutine and moves no timer.
//
// net/http does all three for each request, which costs more than deciding an ordinary review.
package link

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxStall is how long a client may keep its connection waiting before, at the limit, it loses it to a new one.
	maxStall = time.Second
	// firstRequestGrace is how long a shutdown waits for a connection that has sent no request yet.
	firstRequestGrace = 5 * time.Second
	// acceptPause is the wait for a shortage, such as of file descriptors, to pass.
	acceptPause = 50 * time.Millisecond
)

// Server answers the connections of one listener.
type Server struct {
	// Handle must reply once, and must not keep the request.
	Handle func(*Request)
	TLS    *tls.Config
	// HeadTimeout is for the handshake and the first head together, and for each later head from its first byte.
	HeadTimeout time.Duration
	// RequestTimeout is for the body and the reply, from the end of the head, unless the handler sets other deadlines.
	RequestTimeout time.Duration
	IdleTimeout    time.Duration
	// MaxConnections bounds the open connections. At the limit a new one takes the
	// place of the one that has been idle or stalled the longest, or else is closed.
	MaxConnections int
	// These may be called from any goroutine.
	AcceptFailed    func(err error)
	HandshakeFailed func(client net.Addr, err error)
	Dropped         func(client net.Addr)
	Panicked        func(cause any, stack []byte)

	isDraining, isStopping atomic.Bool
	serving                sync.WaitGroup

	mu            sync.Mutex
	closeListener func() error
	open          map[*conn]struct{}
}

// Serve closes the listener. It returns nil as soon as [Server.Shutdown] begins.
func (s *Server) Serve(listener net.Listener) error {
	closeListener := sync.OnceValue(listener.Close)
	defer func() { _ = closeListener() }() // Accept has said what is wrong with it.
	s.mu.Lock()
	s.closeListener, s.open = closeListener, map[*conn]struct{}{}
	s.mu.Unlock()
	for !s.isStopping.Load() {
		accepted, err := listener.Accept()
		switch {
		case err == nil:
			s.start(newConn(s, accepted))
		case s.isStopping.Load():
		case isTemporary(err):
			s.AcceptFailed(err)
			time.Sleep(acceptPause)
		default:
			return err
		}
	}
	return nil
}

func isTemporary(err error) bool {
	var failure interface{ Temporary() bool }
	return errors.As(err, &failure) && failure.Temporary()
}

func (s *Server) start(accepted *conn) {
	s.mu.Lock()
	if s.isStopping.Load() {
		s.mu.Unlock()
		accepted.cutOff()
		return
	}
	dropped := s.toDropFor(accepted)
	if dropped != accepted {
		delete(s.open, dropped)
		s.open[accepted] = struct{}{}
		s.serving.Go(accepted.serve)
	}
	s.mu.Unlock()
	if dropped != nil {
		dropped.cutOff()
		s.Dropped(dropped.socket.RemoteAddr())
	}
}

// toDropFor returns the connection for which there is no room, or nil.
func (s *Server) toDropFor(accepted *conn) *conn {
	if len(s.open) < s.MaxConnections {
		return nil
	}
	dropped, longest := accepted, maxStall
	for c := range s.open {
		if stall := c.socket.stalledFor(); stall > longest {
			dropped, longest = c, stall
		}
	}
	return dropped
}

func (s *Server) forget(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, c)
}

// Drain has each connection closed after its next reply.
func (s *Server) Drain() { s.isDraining.Store(true) }

// IsDraining reports whether Drain or Shutdown has been called.
func (s *Server) IsDraining() bool { return s.isDraining.Load() }

// Shutdown stops listening, closes the idle connections, and waits for the others. It cuts off those that outlast ctx.
func (s *Server) Shutdown(ctx context.Context) error {
	s.Drain()
	s.mu.Lock()
	s.isStopping.Store(true)
	closeListener := s.closeListener
	s.mu.Unlock()
	var err error
	if closeListener != nil {
		err = closeListener()
	}
	s.cutOffAll(idle)
	grace := time.AfterFunc(firstRequestGrace, func() { s.cutOffAll(unused) })
	defer grace.Stop()

	ended := make(chan struct{})
	go func() {
		s.serving.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		return err
	case <-ctx.Done():
		s.cutOffAll(unused, busy, idle)
		return ctx.Err()
	}
}

func (s *Server) cutOffAll(states ...state) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.open {
		for _, from := range states {
			wasInState := c.state.CompareAndSwap(from, closed)
			if wasInState {
				c.cutOff()
			}
		}
	}
}
