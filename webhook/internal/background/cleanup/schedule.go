// Package cleanup deletes objects: by a policy's schedule, and when their time to live is up.
package cleanup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/events"
	"github.com/stile-policy/stile/webhook/internal/background/queue"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// maxPolicies is far above what a cluster holds.
const maxPolicies = 100_000

var workers = queue.Workers{Shared: 2, Spare: 4}

// Scheduler runs the cleanup policies and the deleting policies. Only the leader runs it.
type Scheduler struct {
	Env *work.Env
	// Deleter lists and deletes. It may be another identity than Stile's own.
	Deleter *kube.Client

	due atomic.Pointer[queue.Queue[engine.PolicyID, time.Time]]
}

// Replaced takes a policy's new version. It never blocks.
func (s *Scheduler) Replaced(id engine.PolicyID) {
	if due := s.due.Load(); due != nil {
		due.Offer(id, time.Time{}, 0)
	}
}

// Lead runs each policy when it is due, and once for the times that no leader was there, until ctx ends.
func (s *Scheduler) Lead(ctx context.Context) {
	due := queue.New(queue.Config[engine.PolicyID, time.Time]{
		Tenant: func(id engine.PolicyID, _ time.Time) string { return id.Namespace }, Places: maxPolicies,
		Merge: func(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) },
	})
	s.due.Store(due)
	defer s.due.Store(nil)
	for _, id := range s.Env.Policies.IDs() {
		s.Replaced(id)
	}
	due.Run(ctx, workers, func(ctx context.Context, id engine.PolicyID, lastRun time.Time) {
		record, _ := s.Env.Policies.Record(id)
		if record.Requirement == nil || record.Requirement.Jobs == nil || record.Requirement.Jobs[0].Type != engine.RuleCleanup {
			return
		}
		job := record.Requirement.Jobs[0]
		// An edit starts the schedule anew, or a shorter one would run at once.
		next := job.NextRun(time.Unix(max(lastRun.Unix(), record.LastRun, record.Changed.Second), 0))
		switch wait := time.Until(next); {
		case next.IsZero():
		case wait > 0:
			due.Offer(id, lastRun, wait)
		default:
			started := time.Now()
			s.run(ctx, &record, job, started)
			due.Offer(id, started, 0)
		}
	})
}

func (s *Scheduler) run(ctx context.Context, record *store.Record, job engine.Job, started time.Time) {
	defer s.Env.Recover()
	var err error
	catalog, refreshErr := s.Env.Discovery.Refresh(ctx)
	if refreshErr != nil {
		catalog, err = new(kube.Catalog), refreshErr
	}
	for _, served := range kindmatch.Resources(job.Triggers, catalog) {
		if slices.Contains(served.Verbs, "delete") && (served.Namespaced || record.Key.Namespace == "") {
			err = cmp.Or(err, s.clean(ctx, record, job, &served))
		}
	}
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		s.Env.Log.Warn("a cleanup left some objects", "policy", record.Key.String(), "error", err)
		s.Env.Events.Record(events.Topic{About: record.Reference(), Component: "cleanup", Reason: events.Failed, Action: events.NoAction}, kube.Reference{}, err.Error())
	}
	patch := map[string]any{"metadata": kube.Meta{UID: record.UID}, "status": map[string]string{"lastExecutionTime": started.UTC().Format(time.RFC3339)}}
	if err := s.Env.Client.Send(ctx, http.MethodPatch, record.Path()+"/status", patch, nil); err != nil && !kube.IsNotFound(err) && !kube.IsConflict(err) {
		s.Env.Log.Warn("a cleanup's time cannot be written to its status", "policy", record.Key.String(), "error", err)
	}
}

var errPolicyChanged = errors.New("the policy has changed")

// clean goes on past an object that cannot be judged or deleted, and returns the first such error.
func (s *Scheduler) clean(ctx context.Context, record *store.Record, job engine.Job, served *kube.Served) error {
	var doomed []*kube.Meta
	var first error
	err := s.Deleter.Pages(ctx, kube.Selection{Resource: served.Resource, Namespace: record.Key.Namespace}, func(item json.RawMessage) error {
		meta, err := s.judge(ctx, record, job, served, item)
		if first = cmp.Or(first, err); meta != nil {
			doomed = append(doomed, meta)
		}
		return ctx.Err()
	}, func() error {
		for ; len(doomed) > 0; doomed = doomed[1:] {
			if now, _ := s.Env.Policies.Record(record.Policy.ID()); now.Policy != record.Policy {
				return errPolicyChanged
			}
			err := s.delete(ctx, record, job, served, doomed[0])
			if first = cmp.Or(first, err); kube.IsUnauthorized(err) {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, errPolicyChanged) {
		return nil
	}
	return cmp.Or(first, err)
}

// judge returns an object's metadata if the policy says, without any error, that it is to go.
func (s *Scheduler) judge(ctx context.Context, record *store.Record, job engine.Job, served *kube.Served, item []byte) (*kube.Meta, error) {
	var object kube.Object
	text, err := kube.WithType(item, served.APIVersion(), served.Kind)
	if err = cmp.Or(err, json.Unmarshal(item, &object)); err != nil || object.Meta.DeletionTimestamp != "" {
		return nil, err
	}
	ctx, release, err := s.Env.Limits.Hold(fair.WithTenant(ctx, object.Meta.Namespace), item)
	defer release()
	if err != nil {
		return nil, err
	}
	// A cleanup's operations mean nothing, so any that it names will do.
	named := job.Triggers[slices.IndexFunc(job.Triggers, func(t engine.Trigger) bool { return kindmatch.Names(t, served) })]
	request, err := work.RequestFor(served, named.Operation, text)
	if err != nil || s.Env.IsFiltered(request) {
		return nil, err
	}
	host := work.FailureRecorder{Host: s.Env.Host}
	results, err := s.Env.Evaluate(ctx, (*engine.Set).Plan, request, engine.Options{Only: record.Policy.ID(), Host: &host})
	switch {
	case err != nil:
		return nil, err
	case len(results) != 1:
	case results[0].Status == engine.StatusPass && host.Failure != nil:
		return nil, fmt.Errorf("%s is kept, because a look-up failed: %w", served.Reference(object.Meta.Key(), ""), host.Failure)
	case results[0].Status == engine.StatusPass:
		return &kube.Meta{Namespace: object.Meta.Namespace, Name: object.Meta.Name, UID: object.Meta.UID, ResourceVersion: object.Meta.ResourceVersion}, nil
	case results[0].Status == engine.StatusError:
		return nil, fmt.Errorf("%s is kept: %s", served.Reference(object.Meta.Key(), ""), results[0].PublicMessage())
	}
	return nil, nil
}

// delete deletes only the version that was judged. One that has changed is judged again.
func (s *Scheduler) delete(ctx context.Context, record *store.Record, job engine.Job, served *kube.Served, meta *kube.Meta) error {
	const tries = 3
	object := served.Reference(meta.Key(), meta.UID)
	err := s.Deleter.DeleteExactly(ctx, served.Resource, meta, job.Propagation)
	for try := 1; try < tries && kube.IsConflict(err); try++ {
		meta = nil
		_, err = s.Deleter.List(ctx, kube.Selection{Resource: served.Resource, Namespace: object.Namespace, Name: object.Name}, func(item json.RawMessage) (err error) {
			meta, err = s.judge(ctx, record, job, served, item)
			return err
		})
		if meta == nil {
			return err
		}
		err = s.Deleter.DeleteExactly(ctx, served.Resource, meta, job.Propagation)
	}
	if kube.IsAbsent(err) {
		return nil
	}
	s.Env.Metrics.CleanedUp(record.Policy.ID(), served, job.Propagation, err)
	if err != nil {
		return fmt.Errorf("%s: %w", object, err)
	}
	s.Env.Log.Info("cleaned up", "policy", record.Key.String(), "object", object.String())
	topic := events.Topic{About: record.Reference(), Component: "cleanup", Reason: events.Applied, Action: events.CleanedUp}
	s.Env.Events.Record(topic, object, "cleaned up "+object.String())
	return nil
}
