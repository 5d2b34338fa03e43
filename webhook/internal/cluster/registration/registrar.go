// Package registration keeps the webhook configurations as narrow as the policies allow.
package registration

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// debounce lets a burst of changes become one write.
	debounce = 50 * time.Millisecond
	// settle is how long the API servers are given to see a write, before a
	// policy is called ready. It also spaces the writes out.
	settle = 250 * time.Millisecond

	// These say whose a configuration is.
	nameLabel      = "webhook.stile-policy.io/managed-by"
	namespaceLabel = "webhook.stile-policy.io/namespace"
)

// Config is what a [Registrar] needs.
type Config struct {
	Client    *kube.Client
	Discovery *kube.Discovery
	Target    Target
	// Requirements also gives the text that tells a replica which edits a mutating webhook has seen.
	Requirements func() (requirements []*store.Requirement, seenMoves string)
	Scope        func() Scope
	// Prefix gives the secret that starts each path. While there is none that every replica takes, it gives false,
	// nothing is registered, and [Registrar.Changed] must be called when that may be over.
	Prefix func() (prefix string, ok bool)
	// CABundle gives nil if something else, such as cert-manager, injects it.
	CABundle func() []byte
	// Owner, if set, is a ClusterRole whose deletion takes the configurations with it.
	Owner string
	// Shadow registers every webhook with Ignore.
	Shadow bool
	// Applied hears of each requirement that the cluster's rules now cover, and of their CA.
	Applied func(coverage Coverage, caBundle []byte)
	Log     *slog.Logger
}

// Coverage says how the registered rules serve each requirement. It does not change.
type Coverage map[*store.Requirement]Covered

// Covered is how the rules serve one requirement.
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

var errNoPrefix = errors.New("there is no path that every replica takes")

func (r *Registrar) reconcile(ctx context.Context) error {
	c := &r.config
	p := &plan{target: c.Target, scope: c.Scope(), caBundle: c.CABundle(), shadow: c.Shadow}
	p.requirements, p.seenMoves = c.Requirements()
	coverage := Coverage{}
	disarmed, err := isDisarmed(ctx, c.Client, c.Target)
	if err != nil {
		return err
	}
	if disarmed {
		for _, requirement := range p.requirements {
			coverage[requirement] = Covered{Disarmed: true}
		}
		c.Applied(coverage, p.caBundle)
		return Remove(ctx, c.Client, c.Target)
	}
	prefix, hasPrefix := c.Prefix()
	if !hasPrefix {
		return errNoPrefix
	}
	p.prefix = prefix
	if p.catalog, err = r.catalogFor(ctx, p.requirements); err != nil {
		return err
	}
	if err := r.checkConditions(ctx, p); err != nil {
		return err
	}
	p.ration()
	wroteAny, failures := false, []error(nil)
	for _, object := range c.Target.objects() {
		wrote, err := r.apply(ctx, object, p)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", object.name, err))
		}
		wroteAny = wroteAny || wrote
	}
	if failures != nil {
		return errors.Join(failures...)
	}
	if wroteAny && !loop.Sleep(ctx, settle) {
		return ctx.Err()
	}
	for _, requirement := range p.requirements {
		missing, anyFound := missingKinds(requirement.Webhook.Triggers, p.catalog)
		coverage[requirement] = Covered{MissingKinds: missing, NoKind: missing != nil && !anyFound, InvalidConditions: p.invalid[requirement]}
	}
	c.Applied(coverage, p.caBundle)
	return nil
}

// catalogFor reads discovery anew if a kind is unknown, since its CRD may be new.
func (r *Registrar) catalogFor(ctx context.Context, requirements []*store.Requirement) (*kube.Catalog, error) {
	catalog := r.config.Discovery.Current()
	stale := catalog == nil
	for i := 0; i < len(requirements) && !stale; i++ {
		missing, _ := missingKinds(requirements[i].Webhook.Triggers, catalog)
		stale = missing != nil
	}
	if stale {
		return r.config.Discovery.Refresh(ctx)
	}
	return catalog, nil
}

// apply writes one configuration if it differs from the plan.
func (r *Registrar) apply(ctx context.Context, object object, p *plan) (wrote bool, err error) {
	var live configuration
	if err := r.config.Client.Get(ctx, object.path(), &live); err != nil && !kube.IsNotFound(err) {
		return false, err
	}
	// Two installations would undo each other's writes without end.
	if !p.target.Owns(&live.Meta) {
		return false, fmt.Errorf("it belongs to the Stile in the namespace %s: give this one another --name, or delete it if that one is gone", live.Meta.Labels[namespaceLabel])
	}
	want := configuration{APIVersion: object.resource.APIVersion(), Kind: object.kind, Meta: kube.Meta{
		Name: object.name, ResourceVersion: live.Meta.ResourceVersion, Annotations: p.scope.Annotations,
		Labels: map[string]string{},
	}}
	maps.Copy(want.Meta.Labels, p.scope.Labels)
	want.Meta.Labels[nameLabel], want.Meta.Labels[namespaceLabel] = p.target.Name, p.target.Namespace
	if object.ruleType == "" {
		want.Webhooks = p.ownWebhooks()
	} else {
		want.Webhooks = p.resourceWebhooks(object.ruleType, live.Webhooks)
	}
	for i := 0; p.caBundle == nil && len(live.Webhooks) > 0 && i < len(want.Webhooks); i++ {
		want.Webhooks[i].ClientConfig.CABundle = live.Webhooks[0].ClientConfig.CABundle
	}
	isOwned := r.config.Owner == "" || live.Meta.OwnerReferences != nil
	if isOwned && includes(live.Meta.Labels, want.Meta.Labels) && includes(live.Meta.Annotations, want.Meta.Annotations) && sameJSON(live.Webhooks, want.Webhooks) {
		return false, nil
	}
	if !isOwned {
		if want.Meta.OwnerReferences, err = r.owner(ctx); err != nil {
			return false, err
		}
	}
	r.config.Log.Info("registering", "configuration", object.name, "webhooks", len(want.Webhooks))
	if live.Meta.ResourceVersion == "" {
		return true, r.config.Client.Send(ctx, http.MethodPost, object.resource.Path("", ""), want, nil)
	}
	// A merge patch replaces the list, and leaves other tools' labels and annotations alone.
	return true, r.config.Client.Send(ctx, http.MethodPatch, object.path(), want, nil)
}

func (r *Registrar) owner(ctx context.Context) ([]kube.Owner, error) {
	var role kube.Object
	if err := r.config.Client.Get(ctx, kube.ClusterRoles.Path("", r.config.Owner), &role); err != nil {
		return nil, errors.Join(errors.New("the ClusterRole that is to own it cannot be read"), err)
	}
	return []kube.Owner{{APIVersion: kube.ClusterRoles.APIVersion(), Kind: "ClusterRole", Name: role.Meta.Name, UID: role.Meta.UID}}, nil
}

func includes(all, some map[string]string) bool {
	merged := map[string]string{}
	maps.Copy(merged, all)
	maps.Copy(merged, some)
	return maps.Equal(merged, all)
}

// sameJSON does not tell an empty list or map from a missing one, as the server does not.
func sameJSON(a, b []webhook) bool {
	x, _ := json.Marshal(a) // These types always encode.
	y, _ := json.Marshal(b)
	return (len(a) == 0 && len(b) == 0) || bytes.Equal(x, y)
}
