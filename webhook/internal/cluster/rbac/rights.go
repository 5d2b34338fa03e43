// Package rbac knows what Stile may do in a cluster. One rules review answers
// for every policy, so their number costs the API server nothing.
package rbac

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Rule is an RBAC rule.
type Rule struct {
	Groups    []string `json:"apiGroups"`
	Resources []string `json:"resources"`
	Verbs     []string `json:"verbs"`
	Names     []string `json:"resourceNames,omitempty"`
}

// String returns the rule as YAML for a ClusterRole.
func (r Rule) String() string {
	return fmt.Sprintf("{apiGroups: %q, resources: [%s], verbs: [%s]}", r.Groups, strings.Join(r.Resources, ", "), strings.Join(r.Verbs, ", "))
}

// Granted is what may be done in every namespace. It does not change.
type Granted struct {
	Rules []Rule `json:"resourceRules"`
	// Incomplete is set if another authorizer, beside RBAC, may grant more.
	Incomplete bool `json:"incomplete"`
}

// Forbids reports whether a verb is sure to be refused. A nil Granted is sure of nothing.
func (g *Granted) Forbids(resource kube.Resource, verb string) bool {
	return g != nil && !g.Incomplete && len(g.MissingVerbs(resource.Group, resource.Name, verb)) > 0
}

// MissingVerbs returns the verbs that are not granted on a resource, which may be "name/subresource".
func (g *Granted) MissingVerbs(group, resource string, verbs ...string) []string {
	has := func(list []string, name string) bool {
		return slices.Contains(list, name) || slices.Contains(list, "*")
	}
	_, subresource, _ := strings.Cut(resource, "/")
	return slices.DeleteFunc(slices.Clone(verbs), func(verb string) bool {
		return slices.ContainsFunc(g.Rules, func(r Rule) bool {
			return r.Names == nil && has(r.Verbs, verb) && has(r.Groups, group) && (has(r.Resources, resource) || slices.Contains(r.Resources, "*/"+subresource))
		})
	})
}

// Reviewer keeps what one client is granted.
type Reviewer struct {
	client  *kube.Client
	current atomic.Pointer[Granted]
}

// NewReviewer makes no call.
func NewReviewer(client *kube.Client) *Reviewer { return &Reviewer{client: client} }

// Current is nil until a review has worked.
func (r *Reviewer) Current() *Granted { return r.current.Load() }

// Refresh asks the API server, and reports whether anything has changed.
func (r *Reviewer) Refresh(ctx context.Context) (changed bool, err error) {
	var review struct {
		Spec   map[string]string `json:"spec"`
		Status Granted           `json:"status,omitzero"`
	}
	review.Spec = map[string]string{"namespace": "-"} // No namespace has this name, so only cluster-wide grants count.
	if err := r.client.Send(ctx, http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", review, &review); err != nil {
		return false, err
	}
	slices.SortFunc(review.Status.Rules, func(a, b Rule) int { return strings.Compare(fmt.Sprint(a, a.Names), fmt.Sprint(b, b.Names)) })
	return !reflect.DeepEqual(r.current.Swap(&review.Status), &review.Status), nil
}

// Follow refreshes the reviewers when a ClusterRole or its binding changes, and
// calls changed after each difference, until ctx ends.
func Follow(ctx context.Context, client *kube.Client, reviewers []*Reviewer, changed func(), log *slog.Logger) {
	var watches sync.WaitGroup
	defer watches.Wait()
	rolesChanged := loop.NewSignal()
	handler := kube.Handler{Upsert: func(*kube.Meta, json.RawMessage) { rolesChanged.Raise() }, Delete: func(kube.Key) { rolesChanged.Raise() }}
	for _, resource := range []kube.Resource{kube.ClusterRoles, kube.ClusterRoleBindings} {
		watches.Go(func() { client.Watch(ctx, kube.Selection{Resource: resource, MetadataOnly: true}, handler, log) })
	}
	// The authorizer lags a change by an unknown time, so it is asked again at growing intervals.
	const soonest, latest = 250 * time.Millisecond, 10 * time.Minute
	for interval := time.Second; ctx.Err() == nil; loop.Sleep(ctx, soonest) {
		for _, reviewer := range reviewers {
			if differs, err := reviewer.Refresh(ctx); differs {
				changed()
			} else if err != nil && ctx.Err() == nil {
				log.Warn("Stile's permissions cannot be read, and it will be tried again", "error", err)
				interval = min(interval, 10*time.Second)
			}
		}
		waiting, cancel := context.WithTimeout(ctx, interval)
		if interval = min(16*interval, latest); rolesChanged.Wait(waiting) {
			interval = time.Second
		}
		cancel()
	}
}
