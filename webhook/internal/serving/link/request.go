package link

import (
	"context"
	"crypto/x509"
	"io"
	"net"
	"time"

	"github.com/stile-policy/stile/webhook/internal/serving/http1"
)

// Request is a request whose head has been read, and the means to answer it. A handler may set Closes.
type Request struct {
	http1.Head
	// Received is when the head ended.
	Received time.Time

	conn          *conn
	headers       []byte
	replyDeadline time.Time
	hasReplied    bool
	unsent        *replyBuffer
	replyError    error
}

// SetDeadline limits the wait for the body. Call it at most once, before Read. The context also ends if the client
// leaves after sending the body. Only a goroutine for which the handler has waited on Done may keep it past the request.
func (r *Request) SetDeadline(t time.Time) context.Context {
	r.conn.socket.read.wanted = t
	ctx := r.conn.context
	ctx.deadline = t
	ctx.armAt = r.Received.Add(min(watchAfter, t.Sub(r.Received)))
	return ctx
}

// Read reads the body. If some is left unread at the reply, the connection is closed.
func (r *Request) Read(p []byte) (int, error) {
	if r.ExpectsContinue && !r.hasReplied && !r.conn.reader.IsBodyRead() {
		r.ExpectsContinue = false
		_, err := io.WriteString(r.conn.tls, "HTTP/1.1 100 Continue\r\n\r\n")
		if err != nil {
			return 0, err
		}
	}
	n, err := r.conn.reader.Read(p)
	if r.conn.reader.IsBodyRead() && !r.hasReplied {
		r.conn.context.allowWatching()
	}
	return n, err
}

// RemoteAddr is the client's address.
func (r *Request) RemoteAddr() net.Addr { return r.conn.socket.RemoteAddr() }

// ClientCertificates gives the chain that the client has shown, unverified.
func (r *Request) ClientCertificates() []*x509.Certificate {
	return r.conn.tls.ConnectionState().PeerCertificates
}

// TrustConnection notes that the client has been checked, so that its later requests need not be.
func (r *Request) TrustConnection() { r.conn.isTrusted = true }

// IsConnectionTrusted reports whether TrustConnection has been called on this connection.
func (r *Request) IsConnectionTrusted() bool { return r.conn.isTrusted }
