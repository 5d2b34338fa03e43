package server

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/serving/link"
)

// Caller is the other end of a connection.
type Caller struct {
	Address netip.Addr
	// Certificates is the chain that it has shown, unverified. It is asked for one only with [Config.AsksForCertificate].
	Certificates []*x509.Certificate
}

// The checks that a [Stranger] can fail.
const (
	ByPath        = "path"
	ByAddress     = "address"
	ByCertificate = "certificate"
)

// Stranger is why a caller is not taken for an API server. Only the operator is told.
type Stranger struct {
	// Check is the one that it failed.
	Check          string
	Reason, Remedy string
}

func (s *Stranger) Error() string { return s.Reason }

var unknownPath = &Stranger{
	Check:  ByPath,
	Reason: "its path does not have the secret",
	Remedy: "only the webhooks that Stile registers are answered; for open paths, use serve --policies",
}

var proxied = &Stranger{
	Check:  ByAddress,
	Reason: "it has the header X-Forwarded-Uri or asks for an upgrade, like a user's request that the API server only passes on",
	Remedy: "if a proxy in front of Stile adds the header to real reviews, have it stop",
}

const refusedCaller = "Stile answers only the API server: its log says why this caller was refused"

// isProxied tells a user's request through pods/proxy or services/proxy, which comes from the API server's own address.
// The API server adds this header to each such request, unless the user asks for an upgrade.
func isProxied(r *http.Request) bool {
	// Like the API server, this takes the word anywhere in the header, and not only as a token.
	asksForUpgrade := func(value string) bool { return strings.Contains(strings.ToLower(value), "upgrade") }
	return r.Header["X-Forwarded-Uri"] != nil || slices.ContainsFunc(r.Header["Connection"], asksForUpgrade)
}

// connection remembers that its caller was checked, so that later reviews pay nothing.
// One goroutine serves a connection's requests, one after another.
type connection struct {
	conn        net.Conn
	isAPIServer bool
}

type connectionKey struct{}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, &connection{conn: conn})
}

// AddressOf returns the source of a request. An IPv4 address is never in IPv6's form.
func AddressOf(r *http.Request) netip.Addr {
	source, _ := netip.ParseAddrPort(r.RemoteAddr) // It was written from a TCP address.
	return source.Addr().Unmap().WithZone("")
}

// checkCaller reports whether the request is an API server's. If not, it has been answered, with its body unread.
func (s *Server) checkCaller(w http.ResponseWriter, r *http.Request) bool {
	if s.config.CheckCaller == nil {
		return true
	}
	if isProxied(r) {
		s.refuseCaller(w, r, proxied, http.StatusForbidden, refusedCaller)
		return false
	}
	c := r.Context().Value(connectionKey{}).(*connection)
	if c.isAPIServer {
		return true
	}
	err := s.config.CheckCaller(r.Context(), Caller{Address: AddressOf(r), Certificates: link.ClientCertificates(c.conn)})
	if stranger, isStranger := errors.AsType[*Stranger](err); isStranger {
		s.refuseCaller(w, r, stranger, http.StatusForbidden, refusedCaller)
		return false
	}
	if err != nil {
		s.strangers.warn("a caller could not be checked", func() []any { return []any{"source", AddressOf(r).String(), "error", err} })
		s.askToRetry(w, "the caller could not be checked")
		return false
	}
	c.isAPIServer = true
	return true
}

func (s *Server) refuseCaller(w http.ResponseWriter, r *http.Request, stranger *Stranger, status int, text string) {
	// Scans of the port must not crowd out the line about a real API server, which knows the path.
	log := &s.strangers
	if stranger.Check == ByPath {
		log = &s.unknownPaths
	}
	log.warn("a caller was refused", func() []any {
		return []any{"source", AddressOf(r).String(), "reason", stranger.Reason, "remedy", stranger.Remedy}
	})
	if s.config.OnStranger != nil {
		s.config.OnStranger(stranger.Check)
	}
	w.Header().Set("Connection", "close")
	http.Error(w, text, status)
}
