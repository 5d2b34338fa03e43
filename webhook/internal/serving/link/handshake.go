package link

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
)

func (c *conn) handshake() error {
	err := c.tls.Handshake()
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
		_, _ = io.WriteString(plain.Conn, "HTTP/1.0 400 Bad Request\r\n\r\nThis port speaks HTTPS.\n")
	}
	// A TCP probe connects and leaves, and a connection that the server has cut off is no news.
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) {
		c.server.HandshakeFailed(c.socket.RemoteAddr(), err)
	}
	return err
}
