// Package usageserver answers `stile top`. Whichever replica is asked gathers the others' counts.
package usageserver

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration"
	"github.com/stile-policy/stile/webhook/internal/cluster/rollcall"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/serving/tally/usage"
)

// A reader waits for at most the sum of these.
const queueTime, reportTime = 10 * time.Second, 12 * time.Second

// Policies are those that the replica has.
type Policies interface {
	Current() *store.Sets
	IDs() []engine.PolicyID
	Record(engine.PolicyID) (store.Record, bool)
	StaleKinds() int
}

// Config is what a [Server] needs.
type Config struct {
	Client              *kube.Client
	Target              registration.Target
	Policies            Policies
	ExceptionNamespaces policycheck.Namespaces
	Shadow              bool
	// Password is the newest that the replicas share, or "".
	Password func() string
	CABundle func() []byte
	// Gather gives what [Encode] made on each replica.
	Gather   func(context.Context) []rollcall.Gathered
	IsBehind func() bool
	Log      *slog.Logger
}

// Server is the handler of [usage.Route].
type Server struct {
	config Config
	// turn lets one report be made at a time, so that readers take little from reviews.
	turn chan struct{}
}

// New makes no call.
func New(config Config) *Server { return &Server{config: config, turn: make(chan struct{}, 1)} }

// ServeHTTP does no work for a caller without a pass.
func (s *Server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var pass usage.Pass
	err := json.NewDecoder(request.Body).Decode(&pass)
	if err != nil || !pass.IsValid(s.config.Password(), time.Now()) {
		refuse(w, http.StatusForbidden, "this path needs a current pass, which stile top gets from the API server")
		return
	}
	if s.config.Policies.Current() == nil {
		refuse(w, http.StatusServiceUnavailable, "the policies are not loaded yet")
		return
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-time.After(queueTime):
		refuse(w, http.StatusServiceUnavailable, "too many readers are asking at once")
		return
	}
	ctx, cancel := context.WithTimeout(request.Context(), reportTime)
	defer cancel()
	reply(w, http.StatusOK, s.report(ctx))
}

// refuse answers as the API server does, whose proxy passes that on.
func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, kube.StatusError{Code: status, Message: message})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if nobody is left to tell.
}
