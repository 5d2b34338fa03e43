package replica

import (
	"context"
	"net/http"
	"slices"

	"github.com/stile-policy/stile/webhook/internal/cluster/pathsecret"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration"
	"github.com/stile-policy/stile/webhook/internal/cluster/rollcall"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/serving/caller"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
	"github.com/stile-policy/stile/webhook/internal/serving/tally/usage"
)

// addCallers makes the parts that deal with whoever calls: API servers, strangers and other replicas.
func (r *Replica) addCallers(positions *kube.Tracker, changed func()) {
	client, target, log := r.config.Client, r.config.Target, r.config.Log
	r.paths = pathsecret.New(pathsecret.Config{
		Client: client, Secret: kube.Key{Namespace: target.Namespace, Name: target.Name + "-path"},
		Configurations: target.Configurations(), IsOurs: target.Owns, Overlap: r.config.CertificateOverlap, Changed: changed, Log: log,
	})
	r.challenge = caller.NewChallenge(client, target.Namespace, target.ChallengeLabels())
	r.sources = caller.NewSources(caller.Config{
		Client: client.WithRate(100, 200), Allowed: r.config.AllowedCallers, Challenge: r.challenge,
		CanChallenge: func() bool { return !r.paths.IsOpen() },
	})
	r.roll = rollcall.New(rollcall.Config{
		Client: client, Identity: r.config.Identity, URL: target.URL, Service: kube.Key{Namespace: target.Namespace, Name: target.Service},
		ServerName: target.Hosts()[0], Passwords: r.paths.Passwords, Log: log,
		CABundle:  func() []byte { return slices.Concat(r.caBundle(), r.paths.RegisteredCA()) },
		IsLoaded:  func() bool { return r.Rulebook().Policies != nil },
		Positions: positions.Positions, LastAnswer: client.LastAnswer, Called: r.replicasAnswered, Counts: r.counts,
	})
	r.prefix = &prefixChoice{paths: r.paths, roll: r.roll, log: log}
}

func (r *Replica) replicasAnswered() {
	r.statuses.ReplicasAnswered()
	if r.prefix.isWaiting.Load() {
		r.registrar.Changed()
	}
}

// Serving is what the server needs to answer only the registered paths. In the background role it answers none.
func (r *Replica) Serving() *server.Cluster {
	serving := &server.Cluster{KnowsPaths: r.knowsPaths, StripSecret: r.paths.Strip, IsBehind: r.roll.IsBehind}
	if r.config.Role != RoleBackground {
		serving.Open = map[string]http.Handler{rollcall.Route: r.roll, usage.Route: r.usage}
		serving.Secret = map[string]http.Handler{registration.ChallengeRoute: r.challenge}
	}
	return serving
}

func (r *Replica) knowsPaths() bool { return r.config.Role == RoleBackground || r.paths.IsLoaded() }

// CheckCaller judges a caller by its address.
func (r *Replica) CheckCaller(ctx context.Context, who server.Caller) error {
	return r.sources.Check(ctx, who)
}
