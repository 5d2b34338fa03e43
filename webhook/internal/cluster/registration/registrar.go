// Package registration keeps the webhook configurations as narrow as the policies allow.
package registration

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

const (
	// debounce lets a burst of changes become one write.
	debounce = 50 * time.Millisecond
	// settle is how long the API servers are given to see a write, before a
	// policy is called ready.
	settle = 250 * time.Millisecond
	// restPerRewrite spaces the rewrites out, since each has every API server compile all the webhooks anew.
	restPerRewrite = time.Second

	// These say whose a configuration is.
	nameLabel      = "webhook.stile-policy.io/managed-by"
	namespaceLabel = "webhook.stile-policy.io/namespace"
)

// Config is what a [Registrar] needs.
type Config struct {
	Client    *kube.Client
	Discovery *kube.Discovery
	Target    Target
	// Groups are those whose policies are checked.
	Groups policygroup.Choice
	// Placements also gives the text that tells a replica which edits a mutating webhook has seen.
	Placements func() (placements []*store.Placement, seenMoves string)
	Scope      func() Scope
	// Prefix gives the secret that starts each path. While there is none that every replica takes, it gives false,
	// nothing is registered, and [Registrar.Changed] must be called when that may be over.
	Prefix func() (prefix string, ok bool)
	// CABundle gives nil if something else, such as cert-manager, injects it.
	CABundle func() []byte
	// Owner, if set, is a ClusterRole whose deletion takes the configurations with it.
	Owner string
	// Shadow registers every webhook with Ignore.
	Shadow bool
	// FailsOpen does that for all but the one that checks policies.
	FailsOpen bool
	// Applied hears of each placement that the cluster's rules now cover, and of their CA.
	Applied func(coverage Coverage, caBundle []byte)
	Log     *slog.Logger
}

// Coverage says how the registered rules serve each placement. It does not change.
type Coverage map[*store.Placement]Covered

// Covered is how the rules serve one placement.
type Covered struct {
	// MissingKinds are not in the cluster; they apply once they are.
	MissingKinds []string
	// NoKind is set if all the kinds are missing.
	NoKind bool
	// InvalidConditions is why the match conditions cannot be registered.
	InvalidConditions error
	// Disarmed is set while there are no webhooks at all.
	Disarmed bool
}

// Registrar writes the configurations. Only the leader runs it.
type Registrar struct {
	config  Config
	changed loop.Signal
	current atomic.Bool
	// verdicts remembers the API server's answer for each list of match conditions in use.
	verdicts map[string]error
	// restUntil is when the webhooks for resources may be rewritten again.
	restUntil time.Time
}

// New makes no call.
func New(config Config) *Registrar { return &Registrar{config: config, changed: loop.NewSignal()} }

// Changed says that an input has changed. It never blocks.
func (r *Registrar) Changed() { r.changed.Raise() }

// IsCurrent reports whether this replica's last attempt to register succeeded.
func (r *Registrar) IsCurrent() bool { return r.current.Load() }

// Run registers, and repairs the configurations when they change, until ctx ends.
func (r *Registrar) Run(ctx context.Context) {
	var watches sync.WaitGroup
	defer watches.Wait()
	defer r.current.Store(false)
	handler := kube.Handler{Upsert: func(*kube.Meta, json.RawMessage) { r.Changed() }, Delete: func(kube.Key) { r.Changed() }, Synced: r.Changed}
	selections := []kube.Selection{{Resource: kube.ConfigMaps, Namespace: r.config.Target.Namespace, Name: r.config.Target.markerName()}}
	for _, selection := range append(selections, r.config.Target.Configurations()...) {
		selection.MetadataOnly = true
		watches.Go(func() { r.config.Client.Watch(ctx, selection, handler, r.config.Log) })
	}
	var backoff loop.Backoff
	for r.Changed(); r.changed.Wait(ctx) && loop.Sleep(ctx, debounce); {
		err := r.reconcile(ctx)
		// What changes during a rest is in the plan that follows it.
		if errors.Is(err, errResting) && loop.Sleep(ctx, time.Until(r.restUntil)) {
			err = r.reconcile(ctx)
		}
		r.current.Store(err == nil)
		if err == nil || errors.Is(err, errNoPrefix) {
			backoff.Reset()
			continue
		}
		if ctx.Err() == nil && !kube.IsConflict(err) {
			r.config.Log.Error("the webhooks cannot be registered, and it will be tried again", "error", err)
		}
		r.Changed()
		backoff.Wait(ctx)
	}
}

var (
	errNoPrefix = errors.New("there is no path that every replica takes")
	errResting  = errors.New("the last rewrite was too recent")
)

func (r *Registrar) reconcile(ctx context.Context) error {
	c := &r.config
	p := &plan{target: c.Target, groups: c.Groups, scope: c.Scope(), caBundle: c.CABundle(), shadow: c.Shadow, failsOpen: c.Shadow || c.FailsOpen}
	p.placements, p.seenMoves = c.Placements()
	coverage := Coverage{}
	disarmed, err := isDisarmed(ctx, c.Client, c.Target)
	if err != nil {
		return err
	}
	if disarmed {
		for _, placement := range p.placements {
			coverage[placement] = Covered{Disarmed: true}
		}
		c.Applied(coverage, p.caBundle)
		return Remove(ctx, c.Client, c.Target)
	}
	prefix, hasPrefix := c.Prefix()
	if !hasPrefix {
		return errNoPrefix
	}
	p.prefix = prefix
	p.finder, err = r.finderFor(ctx, p.placements)
	if err != nil {
		return err
	}
	if err := r.checkConditions(ctx, p); err != nil {
		return err
	}
	p.ration()
	if err := r.applyAll(ctx, p); err != nil {
		return err
	}
	for _, placement := range p.placements {
		missing, anyFound := p.finder.missingKinds(placement.Webhook.Triggers)
		coverage[placement] = Covered{MissingKinds: missing, NoKind: missing != nil && !anyFound, InvalidConditions: p.invalid[placement.Requirement]}
	}
	c.Applied(coverage, p.caBundle)
	return nil
}

// finderFor reads discovery anew if a kind is unknown, since its CRD may be new.
func (r *Registrar) finderFor(ctx context.Context, placements []*store.Placement) (*finder, error) {
	current := newFinder(r.config.Discovery.Current())
	isMissingKinds := func(placement *store.Placement) bool {
		missing, _ := current.missingKinds(placement.Webhook.Triggers)
		return missing != nil
	}
	if current.catalog != nil && !slices.ContainsFunc(placements, isMissingKinds) {
		return current, nil
	}
	catalog, err := r.config.Discovery.Refresh(ctx)
	return newFinder(catalog), err
}
