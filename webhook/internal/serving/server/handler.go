package server

import (
	"net/http"

	"github.com/stile-policy/stile/webhook/internal/serving/link"
)

const (
	notLoaded = "the policies are not loaded yet"
	behind    = "this replica is behind another"

	// maxSideBytes bounds the bodies that are no reviews of users' objects.
	maxSideBytes = 64 << 10
)

// Cluster is what a server needs when it holds a cluster's rights.
type Cluster struct {
	// KnowsPaths is false until StripSecret can be trusted.
	KnowsPaths func() bool
	// StripSecret returns a path without the secret that it must start with.
	StripSecret func(path string) (route string, ok bool)
	// IsBehind reports whether the policies may be older than another replica's.
	IsBehind func() bool
	// Open and Secret have handlers that check their own callers, by their paths. Those of Secret follow the secret.
	Open, Secret map[string]http.Handler
}

func (s *Server) handle(r *link.Request) {
	switch {
	case r.Path == "/livez":
		r.ReplyText(http.StatusOK, "ok")
	case r.Path == "/readyz":
		s.serveReadiness(r)
	case s.config.Cluster != nil:
		s.serveInCluster(r, s.config.Cluster)
	default:
		s.serveRoute(r, r.Path)
	}
}

func (s *Server) serveReadiness(r *link.Request) {
	switch {
	case s.link.IsDraining():
		r.ReplyText(http.StatusServiceUnavailable, "shutting down")
	case s.config.Rulebook().Policies == nil:
		r.ReplyText(http.StatusServiceUnavailable, notLoaded)
	case s.isBehind():
		r.ReplyText(http.StatusServiceUnavailable, behind)
	default:
		r.ReplyText(http.StatusOK, "ok")
	}
}

func (s *Server) isBehind() bool { return s.config.Cluster != nil && s.config.Cluster.IsBehind() }

func (s *Server) serveInCluster(r *link.Request, cluster *Cluster) {
	path, hasSecret := cluster.StripSecret(r.Path)
	handler := cluster.Open[r.Path]
	if handler == nil && hasSecret {
		handler = cluster.Secret[path]
	}
	switch {
	case handler != nil:
		r.ReplyWith(http.MaxBytesHandler(handler, maxSideBytes))
	case hasSecret:
		s.serveRoute(r, path)
	case !cluster.KnowsPaths():
		s.askToRetry(r, notLoaded)
	case cluster.IsBehind():
		s.askToRetry(r, behind) // The path may be newer than this replica's Secret.
	default:
		s.refuseCaller(r, unknownPath, http.StatusNotFound, "no such path")
	}
}

func (s *Server) serveRoute(r *link.Request, path string) {
	route, isReview := s.routeOf(path)
	if !isReview {
		r.ReplyText(http.StatusNotFound, "no such path: try /validate, /mutate, /readyz or /livez")
		return
	}
	if r.Method != http.MethodPost {
		r.AddHeader("Allow", http.MethodPost)
		r.ReplyText(http.StatusMethodNotAllowed, "POST an AdmissionReview to this path")
		return
	}
	isAPIServer := s.checkCaller(r)
	if !isAPIServer {
		return
	}
	if s.isBehind() {
		s.askToRetry(r, behind)
		return
	}
	s.review(r, route, path)
}

// askToRetry has the API server call again within its deadline, on a connection that may reach another replica.
func (s *Server) askToRetry(r *link.Request, reason string) {
	for _, observer := range s.config.Observers {
		observer.Refused(http.StatusServiceUnavailable)
	}
	r.Closes = true
	r.AddHeader("Retry-After", "1")
	r.ReplyText(http.StatusServiceUnavailable, reason)
}
