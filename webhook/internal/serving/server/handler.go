package server

import (
	"fmt"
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

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.draining.Load() {
		w.Header().Set("Connection", "close")
	}
	switch {
	case len(r.Header) > link.MaxHeaderLines:
		w.Header().Set("Connection", "close")
		http.Error(w, "too many headers", http.StatusRequestHeaderFieldsTooLarge)
	case r.URL.Path == "/livez":
		fmt.Fprintln(w, "ok")
	case r.URL.Path == "/readyz":
		s.serveReadiness(w)
	case s.config.Cluster != nil:
		s.serveInCluster(w, r, s.config.Cluster)
	default:
		s.serveRoute(w, r, r.URL.Path)
	}
}

func (s *Server) serveReadiness(w http.ResponseWriter) {
	switch {
	case s.draining.Load():
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
	case s.config.Rulebook().Policies == nil:
		http.Error(w, notLoaded, http.StatusServiceUnavailable)
	case s.isBehind():
		http.Error(w, behind, http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ok")
	}
}

func (s *Server) isBehind() bool { return s.config.Cluster != nil && s.config.Cluster.IsBehind() }

func (s *Server) serveInCluster(w http.ResponseWriter, r *http.Request, cluster *Cluster) {
	path, hasSecret := cluster.StripSecret(r.URL.Path)
	handler := cluster.Open[r.URL.Path]
	if handler == nil && hasSecret {
		handler = cluster.Secret[path]
	}
	switch {
	case handler != nil:
		http.MaxBytesHandler(handler, maxSideBytes).ServeHTTP(w, r)
	case hasSecret:
		s.serveRoute(w, r, path)
	case !cluster.KnowsPaths():
		s.askToRetry(w, notLoaded)
	case cluster.IsBehind():
		s.askToRetry(w, behind) // The path may be newer than this replica's Secret.
	default:
		s.refuseCaller(w, r, unknownPath, http.StatusNotFound, "no such path")
	}
}

func (s *Server) serveRoute(w http.ResponseWriter, r *http.Request, path string) {
	route, isReview := s.routeOf(path)
	if !isReview {
		http.Error(w, "no such path: try /validate, /mutate, /readyz or /livez", http.StatusNotFound)
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "POST an AdmissionReview to this path", http.StatusMethodNotAllowed)
		return
	}
	isAPIServer := s.checkCaller(w, r)
	if !isAPIServer {
		return
	}
	if s.isBehind() {
		s.askToRetry(w, behind)
		return
	}
	s.review(w, r, route, path)
}

// askToRetry has the API server call again within its deadline, on a connection that may reach another replica.
func (s *Server) askToRetry(w http.ResponseWriter, reason string) {
	for _, observer := range s.config.Observers {
		observer.Refused(http.StatusServiceUnavailable)
	}
	w.Header().Set("Connection", "close")
	w.Header().Set("Retry-After", "1")
	http.Error(w, reason, http.StatusServiceUnavailable)
}
