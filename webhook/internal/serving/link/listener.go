package link

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"sync"
	"time"
)

// maxStall is how long a client may keep its connection waiting before, at the limit, it loses it to a new one.
const maxStall = time.Second

// Listener accepts TLS connections for an [net/http.Server].
type Listener struct {
	net.Listener
	TLS *tls.Config
	// MaxConnections bounds the open connections. At the limit a new one takes the
	// place of the one that has been idle or stalled the longest, or else is closed.
	MaxConnections int
	// HandshakeFailed and Dropped may be called from any goroutine.
	HandshakeFailed func(client net.Addr, err error)
	Dropped         func(client net.Addr)

	mu   sync.Mutex
	open map[*conn]struct{}
}

// Accept implements [net.Listener]. The handshake is part of the first read.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		socket, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		secure := tls.Server(socket, l.TLS)
		accepted := &conn{
			Conn: secure, tls: secure, listener: l, answered: time.Now(),
			pause: time.NewTimer(watchAfter), deadlineSet: make(chan struct{}, 1),
		}
		dropped := l.admit(accepted)
		if dropped != nil {
			_ = dropped.tls.NetConn().Close() // Closing TLS would write to the client, and might wait.
			l.Dropped(dropped.RemoteAddr())
		}
		if dropped != accepted {
			return accepted, nil
		}
	}
}

// admit returns the connection for which there is no room, or nil.
func (l *Listener) admit(accepted *conn) (dropped *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == nil {
		l.open = map[*conn]struct{}{}
	}
	if len(l.open) >= l.MaxConnections {
		dropped = accepted
		oldest := accepted.answered.Add(-maxStall)
		for c := range l.open {
			if since, isWaiting := c.waitsForClient(); isWaiting && since.Before(oldest) {
				dropped, oldest = c, since
			}
		}
	}
	l.open[accepted] = struct{}{}
	delete(l.open, dropped)
	return dropped
}

func (l *Listener) forget(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, c)
}

// ClientCertificates gives the chain that the client of an accepted connection has shown, unverified.
func ClientCertificates(accepted net.Conn) []*x509.Certificate {
	return accepted.(*conn).tls.ConnectionState().PeerCertificates
}
