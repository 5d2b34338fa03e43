package cluster

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/stile-policy/stile/webhook/internal/kube"
	"github.com/stile-policy/stile/webhook/internal/registration"
)

// endpointDelay is how long a ready Pod is given to join its Service, before a
// fail-closed webhook is pointed at that.
const endpointDelay = 5 * time.Second

func (r *Replica) elect(ctx context.Context) {
	target := r.config.Target
	if target.URL != "" {
		r.makeNamespace(ctx)
	}
	lease := target.Name + "-leader"
	if r.config.Role == RoleBackground {
		lease = target.Name + "-background"
	}
	election := kube.Election{
		Client: r.config.Client.WithRate(5, 10), Lease: kube.Key{Namespace: target.Namespace, Name: lease},
		Identity: r.config.Identity, Note: r.background.Note, Log: r.config.Log,
	}
	election.Run(ctx, r.lead)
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
		group.Go(func() { r.background.Lead(ctx, note) })
	}
	if r.config.Role == RoleBackground {
		return
	}
	if r.config.Target.URL == "" && !kube.Sleep(ctx, time.Until(r.readyAt.Add(endpointDelay))) {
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
