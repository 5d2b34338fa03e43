package commands

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/images/host"
	"github.com/stile-policy/stile/webhook/internal/input/files"
	"github.com/stile-policy/stile/webhook/internal/serving/certs"
	"github.com/stile-policy/stile/webhook/internal/serving/metrics"
	"github.com/stile-policy/stile/webhook/internal/serving/policyfiles"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

// openFiles gives a server its policies and certificate. The function that it returns keeps them current.
func (o *serveOptions) openFiles(ctx context.Context, serving *server.Config, _ net.Addr, counts *metrics.Metrics, log *slog.Logger) (func(context.Context), error) {
	policies, err := policyfiles.Load(o.policies, log)
	if err != nil {
		return nil, err
	}
	warnOfLookups(policies.Current(), log)
	images := host.New(o.images.hostConfig(counts, log))
	serving.Rulebook = func() server.Rulebook {
		return server.Rulebook{Policies: policies.Current(), Options: engine.Options{Host: images}}
	}
	policies.Changed = func() {
		images.Need(imageQueries(policies.Current()))
		counts.Tally.Follow(policies.Current())
	}
	serving.Certificate, err = o.localCertificate(ctx, log)
	return func(ctx context.Context) {
		defer images.Close()
		policies.Changed()
		policies.Watch(ctx)
	}, err
}

// imageQueries returns those of the first policy that asks about images, if any does.
func imageQueries(policies *engine.Set) []engine.Query {
	for policy := range policies.All() {
		if queries := policy.Queries(); slices.ContainsFunc(queries, isAboutImages) {
			return queries
		}
	}
	return nil
}

func isAboutImages(query engine.Query) bool { return query.Type == engine.QueryImages }

// warnOfLookups names the policies that cannot be judged without a cluster.
func warnOfLookups(policies *engine.Set, log *slog.Logger) {
	var needy []string
	for policy := range policies.All() {
		if slices.ContainsFunc(policy.Queries(), func(query engine.Query) bool { return !isAboutImages(query) }) {
			needy = append(needy, policy.ID().String())
		}
	}
	if slices.Sort(needy); needy != nil {
		log.Warn("without a cluster, each rule that needs a look-up ends in an error", "count", len(needy), "policies", needy[:min(len(needy), 20)])
	}
}

// localCertificate returns the source of the server's certificate, which is kept fresh until ctx ends.
func (o *serveOptions) localCertificate(ctx context.Context, log *slog.Logger) (func() *tls.Certificate, error) {
	if o.tlsCert != "" {
		pair, err := certs.LoadFiles(o.tlsCert, o.tlsKey, "")
		if err != nil {
			return nil, err
		}
		go pair.Watch(ctx, log)
		return pair.Current, nil
	}
	name, _, _ := net.SplitHostPort(o.listen) // It has been checked.
	own, ca, err := certs.SelfSigned(name)
	if err != nil {
		return nil, err
	}
	if o.writeCA != "" {
		if err := files.Write(o.writeCA, ca, 0o644); err != nil {
			return nil, fmt.Errorf("--write-ca: %w", err)
		}
	}
	return func() *tls.Certificate { return own }, nil
}
