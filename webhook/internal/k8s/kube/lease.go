package kube

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
)

// A leader stops once it has failed to renew for renewDeadline, which is before
// anyone may take its Lease. That is no fence: a frozen leader can still wake
// and write, so each write needs a precondition of its own.
const (
	leaseDuration  = 15 * time.Second
	renewDeadline  = 10 * time.Second
	retryPeriod    = 2 * time.Second
	noteAnnotation = "stile-policy.io/progress"
	microTime      = "2006-01-02T15:04:05.000000Z07:00"
)

type lease struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Meta       Meta   `json:"metadata"`
	Spec       struct {
		Holder      string `json:"holderIdentity"`
		Seconds     int    `json:"leaseDurationSeconds,omitempty"`
		AcquireTime string `json:"acquireTime,omitempty"`
		RenewTime   string `json:"renewTime,omitempty"`
		Transitions int    `json:"leaseTransitions"`
	} `json:"spec"`
}

// Election picks one replica through a Lease.
type Election struct {
	Client   *Client
	Lease    Key
	Identity string
	// Note, if set, gives the annotation that the leader leaves on the Lease for the next one. "" keeps the last.
	Note func() string
	Log  *slog.Logger

	last lease
	// lastChange is by this machine's clock, since the holder's may differ.
	lastChange time.Time
}

// Run calls lead each time that this replica wins, with a context that ends
// when it loses, and the last leader's note. When ctx ends, it waits for lead and then frees the Lease.
func (e *Election) Run(ctx context.Context, lead func(ctx context.Context, note string)) {
	var lastFailure string
	for ctx.Err() == nil {
		started := time.Now()
		won, err := e.claim(ctx)
		if err != nil && err.Error() != lastFailure && ctx.Err() == nil {
			lastFailure = err.Error()
			e.Log.Warn("the Lease cannot be claimed", "lease", e.Lease.String(), "error", err)
		}
		if won {
			e.Log.Info("this replica leads", "identity", e.Identity)
			e.hold(ctx, started, lead)
		}
		loop.Sleep(ctx, retryPeriod)
	}
	e.release(ctx)
}

func (e *Election) hold(ctx context.Context, renewed time.Time, lead func(ctx context.Context, note string)) {
	leading, stop := context.WithCancel(ctx)
	expiry := time.AfterFunc(time.Until(renewed.Add(renewDeadline)), stop)
	defer expiry.Stop()
	done, note := make(chan struct{}), e.last.Meta.Annotations[noteAnnotation]
	go func() {
		defer close(done)
		lead(leading, note)
	}()
	for loop.Sleep(leading, retryPeriod) {
		started := time.Now()
		if held, err := e.claim(leading); held {
			expiry.Reset(time.Until(started.Add(renewDeadline)))
		} else if err == nil {
			break
		}
	}
	stop()
	<-done
	e.Log.Info("this replica no longer leads")
}

// claim takes or renews the Lease. Without an error, false means that another holds it.
func (e *Election) claim(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, renewDeadline/2)
	defer cancel()
	if e.last.Spec.Holder == e.Identity && e.write(ctx, e.last, e.Identity) == nil {
		return true, nil
	}
	current := lease{Meta: Meta{Namespace: e.Lease.Namespace, Name: e.Lease.Name}}
	if err := e.Client.Get(ctx, Leases.Path(e.Lease.Namespace, e.Lease.Name), &current); err != nil && !IsNotFound(err) {
		return false, err
	}
	if current.Spec != e.last.Spec {
		e.lastChange = time.Now()
	}
	e.last = current
	if holder := current.Spec.Holder; holder != "" && holder != e.Identity && time.Since(e.lastChange) < leaseDuration {
		return false, nil
	}
	err := e.write(ctx, current, e.Identity)
	if IsConflict(err) {
		return false, nil
	}
	return err == nil, err
}

func (e *Election) write(ctx context.Context, next lease, holder string) error {
	now := time.Now().UTC().Format(microTime)
	if next.Spec.Holder != holder && holder != "" {
		next.Spec.AcquireTime, next.Spec.Transitions = now, next.Spec.Transitions+1
	}
	next.APIVersion, next.Kind = Leases.APIVersion(), "Lease"
	next.Spec.Holder, next.Spec.RenewTime, next.Spec.Seconds = holder, now, int(leaseDuration.Seconds())
	if e.Note != nil {
		if note := e.Note(); note != "" {
			next.Meta.Annotations = With(next.Meta.Annotations, noteAnnotation, note)
		}
	}
	method, path := http.MethodPut, Leases.Path(e.Lease.Namespace, e.Lease.Name)
	if next.Meta.ResourceVersion == "" {
		method, path = http.MethodPost, Leases.Path(e.Lease.Namespace, "")
	}
	var written lease
	err := e.Client.Send(ctx, method, path, next, &written)
	if err == nil {
		e.last = written
	}
	return err
}

// release lets the next replica lead at once. If it fails, the Lease expires.
func (e *Election) release(ctx context.Context) {
	if e.last.Spec.Holder == e.Identity {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), retryPeriod)
		defer cancel()
		// A renewal that was cut short may have been stored all the same.
		var current lease
		if IsConflict(e.write(ctx, e.last, "")) && e.Client.Get(ctx, Leases.Path(e.Lease.Namespace, e.Lease.Name), &current) == nil && current.Spec.Holder == e.Identity {
			_ = e.write(ctx, current, "")
		}
	}
}

// NoteOn returns what the leaders of another election have left on their Lease, or "" if there is no such Lease.
func (c *Client) NoteOn(ctx context.Context, key Key) (string, error) {
	var other lease
	if err := c.Get(ctx, Leases.Path(key.Namespace, key.Name), &other); err != nil && !IsNotFound(err) {
		return "", err
	}
	return other.Meta.Annotations[noteAnnotation], nil
}
