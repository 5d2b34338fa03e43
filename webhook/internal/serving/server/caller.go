package server

import (
	"context"
	"crypto/x509"
	"errors"
	"net/http"
	"net/netip"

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
func isProxied(r *link.Request) bool { return r.HasForwardedURI || r.AsksForUpgrade }

// AddressOf returns the source of a request. An IPv4 address is never in IPv6's form.
func AddressOf(r *http.Request) netip.Addr { return parseSource(r.RemoteAddr) }

func sourceOf(r *link.Request) netip.Addr { return parseSource(r.RemoteAddr().String()) }

func parseSource(hostAndPort string) netip.Addr {
	source, _ := netip.ParseAddrPort(hostAndPort) // It was written from a TCP address.
	return source.Addr().Unmap().WithZone("")
}

// checkCaller reports whether the request is an API server's. If not, it has been answered, with its body unread.
func (s *Server) checkCaller(r *link.Request) bool {
	if s.config.CheckCaller == nil {
		return true
	}
	if isProxied(r) {
		s.refuseCaller(r, proxied, http.StatusForbidden, refusedCaller)
		return false
	}
	if r.IsConnectionTrusted() {
		return true
	}
	err := s.config.CheckCaller(context.Background(), Caller{Address: sourceOf(r), Certificates: r.ClientCertificates()})
	if stranger, isStranger := errors.AsType[*Stranger](err); isStranger {
		s.refuseCaller(r, stranger, http.StatusForbidden, refusedCaller)
		return false
	}
	if err != nil {
		s.strangers.warn("a caller could not be checked", func() []any { return []any{"source", sourceOf(r).String(), "error", err} })
		s.askToRetry(r, "the caller could not be checked")
		return false
	}
	r.TrustConnection()
	return true
}

func (s *Server) refuseCaller(r *link.Request, stranger *Stranger, status int, text string) {
	// Scans of the port must not crowd out the line about a real API server, which knows the path.
	log := &s.strangers
	if stranger.Check == ByPath {
		log = &s.unknownPaths
	}
	log.warn("a caller was refused", func() []any {
		return []any{"source", sourceOf(r).String(), "reason", stranger.Reason, "remedy", stranger.Remedy}
	})
	if s.config.OnStranger != nil {
		s.config.OnStranger(stranger.Check)
	}
	r.Closes = true
	r.ReplyText(status, text)
}
