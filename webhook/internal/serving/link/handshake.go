package link

import (
	"crypto/tls"
	"errors"
	"io"
)

func (c *conn) readTLS(p []byte) (int, error) {
	if c.handshakeDone {
		return c.tls.Read(p)
	}
	if err := c.handshake(); err != nil {
		return 0, io.EOF // net/http would try to answer any other error.
	}
	c.handshakeDone = true
	return c.tls.Read(p)
}

func (c *conn) handshake() error {
	c.mu.Lock()
	c.write.armed = c.read.wanted
	_ = c.tls.SetWriteDeadline(c.write.armed) // If the connection is closed, the handshake says so.
	c.mu.Unlock()
	err := c.tls.Handshake()
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
		_, _ = io.WriteString(plain.Conn, "HTTP/1.0 400 Bad Request\r\n\r\nThis port speaks HTTPS.\n")
	}
	// A TCP probe connects and leaves.
	if err != nil && !errors.Is(err, io.EOF) {
		c.listener.HandshakeFailed(c.RemoteAddr(), err)
	}
	return err
}
