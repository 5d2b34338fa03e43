package link

import (
	"bytes"
	"errors"
	"net"
	"net/http"
)

// MaxHeaderLines bounds a request's headers. net/http bounds only their bytes,
// and a short line takes twenty times its length in memory.
const MaxHeaderLines = 100

var errHeaderLines = errors.New("too many header lines")

// TrackState is an [http.Server.ConnState] that tells a connection when it is reading headers.
func TrackState(accepted net.Conn, state http.ConnState) {
	if c, ok := accepted.(*conn); ok && state != http.StateClosed {
		c.inHeaders, c.headerLines = state != http.StateActive, 0
	}
}

// readCountingLines fails only when more is asked for, since what was read may have included the body.
func (c *conn) readCountingLines(p []byte) (int, error) {
	if !c.inHeaders {
		return c.readTLS(p)
	}
	if c.headerLines > MaxHeaderLines {
		return 0, errHeaderLines
	}
	n, err := c.readTLS(p)
	c.headerLines += bytes.Count(p[:n], []byte("\n"))
	return n, err
}
