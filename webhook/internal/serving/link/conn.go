package link

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/webhook/internal/serving/http1"
)

// lingerTime is how long a client that is still sending has to read its refusal.
const lingerTime = 500 * time.Millisecond

// state tells a shutdown whether it may close a connection.
type state = int32

const (
	unused state = iota
	busy
	idle
	closed
)

// conn is one connection. One goroutine serves its requests, one after another.
type conn struct {
	server *Server
	state  atomic.Int32
	socket *socket
	tls    *tls.Conn
	reader *http1.Reader

	request   Request
	context   *requestContext
	isTrusted bool
}

func newConn(s *Server, accepted net.Conn) *conn {
	c := &conn{server: s, socket: &socket{Conn: accepted, active: time.Now()}}
	c.tls = tls.Server(c.socket, s.TLS)
	c.reader = http1.NewReader(newRecordReader(c.tls))
	c.context = &requestContext{conn: c}
	return c
}

func (c *conn) serve() {
	defer c.close()
	defer c.recoverPanic()
	c.socket.allow(c.server.HeadTimeout)
	err := c.handshake()
	if err != nil {
		return
	}
	for from := unused; ; from = idle {
		hasRequest := c.awaitRequest(from)
		if !hasRequest {
			return
		}
		staysOpen := c.serveRequest()
		if !staysOpen {
			return
		}
		c.state.Store(idle)
		if c.server.isStopping.Load() {
			return // The shutdown may have passed this connection over while it was busy.
		}
		c.socket.allow(c.server.IdleTimeout)
	}
}

func (c *conn) awaitRequest(from state) (hasRequest bool) {
	err := c.reader.Wait()
	if err != nil {
		return false
	}
	c.socket.active = time.Now()
	if from == idle {
		c.socket.allow(c.server.HeadTimeout)
	}
	return c.state.CompareAndSwap(from, busy)
}

func (c *conn) serveRequest() (staysOpen bool) {
	head, err := c.reader.ReadHead()
	r := &c.request
	*r = Request{Head: head, Received: time.Now(), conn: c}
	c.socket.read.wanted = r.Received.Add(c.server.RequestTimeout)
	r.SetReplyDeadline(c.socket.read.wanted)
	c.socket.write.wanted = r.replyDeadline
	if err != nil {
		c.refuse(err)
		return false
	}
	c.server.Handle(r)
	c.endContext()
	r.flush()
	if r.replyError == nil && r.Closes {
		c.linger()
	}
	return r.hasReplied && r.replyError == nil && !r.Closes
}

// refuse answers a head that is at fault. One that was cut short or is late gets no answer.
func (c *conn) refuse(err error) {
	if fault, isFault := errors.AsType[*http1.Error](err); isFault {
		c.replyAndLinger(fault.Status, fault.Reason)
	}
}

func (c *conn) recoverPanic() {
	cause := recover()
	if cause == nil {
		return
	}
	c.server.Panicked(cause, debug.Stack())
	c.endContext()
	if c.request.conn != nil && !c.request.hasReplied {
		c.replyAndLinger(http.StatusInternalServerError, "internal error: see Stile's log")
	}
}

func (c *conn) replyAndLinger(status int, text string) {
	c.request.Closes = true
	c.request.ReplyText(status, text)
	c.request.flush()
	c.linger()
}

// linger discards what the client still sends: the rest of a body, or pipelined requests.
// Closing a socket with unread data resets it, and the reply may be lost.
func (c *conn) linger() {
	err := c.tls.CloseWrite()
	if err != nil {
		return
	}
	c.socket.allow(lingerTime)
	_, _ = io.Copy(io.Discard, c.socket) // However it ends, the connection is closed next.
}

func (c *conn) close() {
	c.server.forget(c)
	_ = c.tls.Close() // Nobody is left to tell.
}

// cutOff may be called from any goroutine. Closing TLS would write to the client, and might wait.
func (c *conn) cutOff() { _ = c.socket.Close() }
