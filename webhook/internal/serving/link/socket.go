package link

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// slack is how much too early a write may time out, and how near a stale read deadline may come.
const slack = time.Second

// epoch turns a time into a number, without losing the monotonic clock.
var epoch = time.Now()

// socket is the connection under TLS. A request changes its deadlines several times, and each change would move
// a timer. So it notes those that are wanted, and arms one only when the armed one will not do.
type socket struct {
	net.Conn
	read, write deadline
	// active is when it was accepted, was last written to, or had the first byte of a request.
	// Later bytes do not count, so a client that trickles is taken for stalled.
	active time.Time
	// isWatched is set while a request is being decided, and a read only watches for the client to leave.
	isWatched bool
	// stalledSince is active, counted from the epoch, during a read that the client owes. Otherwise it is 0.
	stalledSince atomic.Int64
}

type deadline struct {
	wanted, armed time.Time
}

func (d *deadline) isArmedTooLate() bool { return d.armed.IsZero() || d.armed.After(d.wanted) }

// allow sets both deadlines, since TLS may have to write in order to read.
func (s *socket) allow(timeout time.Duration) {
	s.read.wanted = time.Now().Add(timeout)
	s.write.wanted = s.read.wanted
}

// SetWriteDeadline is called by TLS, before it says goodbye.
func (s *socket) SetWriteDeadline(t time.Time) error {
	s.write.wanted = t
	return nil
}

// Read makes do with any deadline that is early enough, and corrects it if it fires.
func (s *socket) Read(p []byte) (int, error) {
	if s.isWatched {
		return s.Conn.Read(p)
	}
	s.stalledSince.Store(int64(s.active.Sub(epoch)))
	defer s.stalledSince.Store(0)
	// A deadline that fires allocates its error, so a busy connection moves it in time.
	if s.read.isArmedTooLate() || s.read.armed.Sub(s.active) < slack {
		s.armRead(s.read.wanted)
	}
	n, err := s.Conn.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) && s.read.armed.Before(s.read.wanted) {
		s.armRead(s.read.wanted)
		return s.Conn.Read(p)
	}
	return n, err
}

func (s *socket) armRead(t time.Time) {
	s.read.armed = t
	_ = s.SetReadDeadline(t) // If the connection is closed, the read says so.
}

func (s *socket) Write(p []byte) (int, error) {
	s.active = time.Now()
	if s.write.isArmedTooLate() || s.write.wanted.Sub(s.write.armed) > slack {
		s.write.armed = s.write.wanted
		_ = s.Conn.SetWriteDeadline(s.write.armed) // If the connection is closed, the write says so.
	}
	return s.Conn.Write(p)
}

// stalledFor is 0 unless the server is waiting for the client to send. It may be called from any goroutine.
func (s *socket) stalledFor() time.Duration {
	since := s.stalledSince.Load()
	if since == 0 {
		return 0
	}
	return time.Since(epoch) - time.Duration(since)
}
