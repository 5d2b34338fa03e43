package replica

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// endpointDelay is how long a ready Pod is given to join its Service, before a
// fail-closed webhook is pointed at that.
const endpointDelay = 5 * time.Second

func (r *Replica) elect(ctx context.Context) {
	target := r.config.Target
	if target.URL != "" {
		r.makeNamespace(ctx)
	}
	lease, _ := r.leases()
	election := kube.Election{Client: r.config.Client.WithRate(5, 10), Lease: lease, Identity: r.config.Identity, Note: r.background.Progress, Log: r.config.Log}
	election.Run(ctx, r.lead)
}

// leases names this replica's Lease, and the one that the background work has under the other arrangement of roles.
func (r *Replica) leases() (own, other kube.Key) {
	target := r.config.Target
	own, other = kube.Key{Namespace: target.Namespace, Name: target.Name + "-leader"}, kube.Key{Namespace: target.Namespace, Name: target.Name + "-background"}
	if r.config.Role == RoleBackground {
		return other, own
	}
	return own, other
}

func (r *Replica) leadBackground(ctx context.Context, note string) {
	_, other := r.leases()
	otherNote, err := r.config.Client.NoteOn(ctx, other)
	if err != nil {
		r.config.Log.Warn("the progress from before a change of roles cannot be read", "lease", other.String(), "error", err)
	}
	r.background.Lead(ctx, note, otherNote)
}

// makeNamespace spares whoever runs Stile outside the cluster a step. If it fails, the election says so.
func (r *Replica) makeNamespace(ctx context.Context) {
	name := r.config.Target.Namespace
	if kube.IsNotFound(r.config.Client.Get(ctx, kube.Namespaces.Path("", name), new(kube.Object))) {
		_ = r.config.Client.Send(ctx, http.MethodPost, kube.Namespaces.Path("", ""), kube.Object{Meta: kube.Meta{Name: name}}, nil)
	}
}

func (r *Replica) lead(ctx context.Context, note string) {
	r.leads.Store(true)
	defer r.leads.Store(false)
	var group sync.WaitGroup
	defer group.Wait()
	if r.managed != nil && r.config.Role != RoleBackground {
		group.Go(func() { r.managed.Lead(ctx) })
	}
	if r.config.Role != RoleBackground {
		group.Go(func() { r.paths.Lead(ctx) })
		group.Go(func() { r.usage.Lead(ctx) })
	}
	// Rules from half the policies would let requests past the other half.
	select {
	case <-r.ready:
	case <-ctx.Done():
		return
	}
	if !r.config.Shadow {
		group.Go(r.background.FollowRights(ctx, r.statuses.RightsChanged))
	}
	if !r.config.Shadow && r.config.Role != RoleWebhook {
		group.Go(func() { r.leadBackground(ctx, note) })
	}
	if r.config.Role == RoleBackground {
		return
	}
	if !r.config.Shadow {
		group.Go(func() { r.background.FollowFailures(ctx, r.statuses.WorkFailed) })
	}
	if r.config.Target.URL == "" && !loop.Sleep(ctx, time.Until(r.readyAt.Add(endpointDelay))) {
		return
	}
	if !r.config.Shadow {
		group.Go(func() { r.statuses.Run(ctx, r.policies) })
	}
	r.registrar.Run(ctx)
}

func (r *Replica) applied(coverage registration.Coverage, caBundle []byte) {
	r.statuses.Applied(coverage)
	if r.managed != nil {
		r.managed.Registered(caBundle)
	}
}
