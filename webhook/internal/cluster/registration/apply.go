package registration

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// round is one pass over the configurations.
type round struct {
	*plan
	isResting bool
	// rewrites counts the writes to configurations for resources that were there already.
	writes, rewrites int
}

// applyAll brings the configurations in line with the plan, and waits until the API servers have seen that.
func (r *Registrar) applyAll(ctx context.Context, p *plan) error {
	this := &round{plan: p, isResting: time.Now().Before(r.restUntil)}
	var failures []error
	for _, object := range p.target.objects() {
		err := r.apply(ctx, object, this)
		if kube.HasCode(err, http.StatusUnprocessableEntity) && !p.derivesNoConditions {
			r.config.Log.Warn("the webhooks are tried without the conditions that Stile writes", "configuration", object.name, "error", err)
			p.derivesNoConditions = true
			err = r.apply(ctx, object, this)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", object.name, err))
		}
	}
	if this.rewrites > 0 {
		r.restUntil = time.Now().Add(time.Duration(this.rewrites) * restPerRewrite)
	}
	if failures != nil {
		return errors.Join(failures...)
	}
	if this.writes > 0 && !loop.Sleep(ctx, settle) {
		return ctx.Err()
	}
	return nil
}

// apply writes one configuration if it differs from the plan.
func (r *Registrar) apply(ctx context.Context, object object, p *round) error {
	var live configuration
	if err := r.config.Client.Get(ctx, object.path(), &live); err != nil && !kube.IsNotFound(err) {
		return err
	}
	// Two installations would undo each other's writes without end.
	if !p.target.Owns(&live.Meta) {
		return fmt.Errorf("it belongs to the Stile in the namespace %s: give this one another --name, or delete it if that one is gone", live.Meta.Labels[namespaceLabel])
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
		return nil
	}
	isRewrite := object.ruleType != "" && live.Meta.ResourceVersion != ""
	if isRewrite && p.isResting {
		return errResting
	}
	if !isOwned {
		owners, err := r.owner(ctx)
		if err != nil {
			return err
		}
		want.Meta.OwnerReferences = owners
	}
	p.writes++
	if isRewrite {
		p.rewrites++
	}
	r.config.Log.Info("registering", "configuration", object.name, "webhooks", len(want.Webhooks))
	if live.Meta.ResourceVersion == "" {
		return r.config.Client.Send(ctx, http.MethodPost, object.resource.Path("", ""), want, nil)
	}
	// A merge patch replaces the list, and leaves other tools' labels and annotations alone.
	return r.config.Client.Send(ctx, http.MethodPatch, object.path(), want, nil)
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
