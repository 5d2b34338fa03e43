// Package link gives net/http TLS connections whose deadlines cost nothing
// until they matter.
//
// For each request, net/http moves a connection's deadlines nine times, and
// starts and aborts a read that watches for the client to leave. Done on the
// socket, that is about a tenth of what the request costs.
package link

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// watchAfter is how long a request runs before its client is watched. Nearly all end sooner.
	watchAfter = 10 * time.Millisecond
	// WriteSlack is how much too early a write may time out. TLS cannot resume
	// a write, so its deadline cannot be corrected afterwards as a read's is.
	WriteSlack = time.Second
)

// conn keeps the deadlines that were asked for apart from those that the socket has.
type conn struct {
	net.Conn
	tls      *tls.Conn
	listener *Listener

	// These belong to the one reader.
	handshakeDone bool
	inHeaders     bool
	headerLines   int
	pause         *time.Timer

	mu          sync.Mutex
	read, write deadline
	reading     bool
	answered    time.Time     // when it was accepted, or last written to
	deadlineSet chan struct{} // ends a pause
}

// deadline's times are zero for none.
type deadline struct {
	wanted, armed time.Time
}

func (d *deadline) isArmedTooLate() bool {
	return !d.wanted.IsZero() && (d.armed.IsZero() || d.wanted.Before(d.armed))
}

func (d *deadline) hasPassed() bool { return !d.wanted.IsZero() && time.Until(d.wanted) <= 0 }

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read.wanted = t
	if t.IsZero() {
		return nil
	}
	select {
	case c.deadlineSet <- struct{}{}:
	default:
	}
	if c.reading && c.read.isArmedTooLate() {
		return c.armRead()
	}
	return nil
}

// SetWriteDeadline holds for later writes: net/http never moves it during one.
func (c *conn) SetWriteDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.write.wanted = t
	return nil
}

func (c *conn) armRead() error {
	c.read.armed = c.read.wanted
	return c.tls.SetReadDeadline(c.read.armed)
}

// Read leaves the socket with any deadline that is early enough, and corrects
// it if it fires.
func (c *conn) Read(p []byte) (int, error) {
	if len(p) == 1 {
		c.pauseBeforeWatching()
	}
	for fired := false; ; fired = true {
		if err := c.beginRead(fired); err != nil {
			return 0, err
		}
		n, err := c.readCountingLines(p)
		c.mu.Lock()
		c.reading = false
		c.mu.Unlock()
		if !c.handshakeDone || !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		if n > 0 {
			return n, nil
		}
	}
}

func (c *conn) beginRead(fired bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.read.hasPassed() {
		return os.ErrDeadlineExceeded
	}
	c.reading = true
	if fired || c.read.isArmedTooLate() {
		return c.armRead()
	}
	return nil
}

// pauseBeforeWatching delays the read of one byte by which net/http watches the
// client. That read alone has no deadline, until it is aborted by one.
func (c *conn) pauseBeforeWatching() {
	c.mu.Lock()
	isWatch := c.read.wanted.IsZero()
	select {
	case <-c.deadlineSet:
	default:
	}
	c.mu.Unlock()
	if isWatch {
		c.pause.Reset(watchAfter)
		select {
		case <-c.deadlineSet:
		case <-c.pause.C:
		}
	}
}

func (c *conn) Write(p []byte) (int, error) {
	c.mu.Lock()
	c.answered = time.Now()
	if d := &c.write; d.wanted.IsZero() != d.armed.IsZero() || d.isArmedTooLate() || d.wanted.Sub(d.armed) > WriteSlack {
		d.armed = d.wanted
		_ = c.tls.SetWriteDeadline(d.armed) // If the connection is closed, the write says so.
	}
	c.mu.Unlock()
	return c.tls.Write(p)
}

// CloseWrite lets net/http deliver a refusal before it drops an unread body.
func (c *conn) CloseWrite() error { return c.tls.CloseWrite() }

func (c *conn) Close() error {
	c.listener.forget(c)
	return c.tls.Close()
}

// waitsForClient is false while a request is being decided: the read that then watches the client has no deadline.
func (c *conn) waitsForClient() (since time.Time, isWaiting bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.answered, c.reading && !c.read.wanted.IsZero()
}
