package jobs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

// A request is in no stored object, so its review is kept until the work is done. Both bounds hold, and one namespace can fill half of each.
const (
	maxFollowUps     = 4000
	maxFollowUpBytes = 32 << 20
	followUpLifetime = 10 * time.Minute
)

var errTooMany = errors.New("too many requests are waiting")

// followUp is a request that sets some policies off, if the API server carries it out.
type followUp struct {
	namespace string
	review    []byte
	policies  []engine.PolicyID
	came      time.Time
	// prior, if set, is the object as it was read before the reply.
	prior *kube.Meta

	isConfirmed bool
	failures    int
	done        map[engine.PolicyID]map[string]bool
}

// Admitted takes a request that validation has let pass. It costs nothing unless some rule needs requests.
// For a deletion or a subresource that such a rule matches, it waits a moment to read the object.
func (c *Controller) Admitted(d server.Decision) {
	set := c.table.byRequest.Load()
	if set == nil {
		return
	}
	summary := d.Request.Summary()
	if summary.DryRun {
		return
	}
	// No rule's look-up may hold up the reply. One that is missed gives an error, which counts as a match.
	options := d.Options
	options.Host = noHost{}
	var ids []engine.PolicyID
	matched := c.Env.Match(context.Background(), set, d.Request, options)
	for _, result := range matched {
		id := result.Policy.ID()
		isSetOff := func(j job) bool { return j.gave(&result) && j.isSetOffBy(summary) }
		if p := c.table.get(id); p != nil && slices.ContainsFunc(p.jobs, isSetOff) && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if ids != nil {
		c.await(summary, d.Review, ids)
	}
}

// await keeps a copy of the review until its work is done, if there is room.
func (c *Controller) await(summary engine.RequestSummary, review []byte, ids []engine.PolicyID) {
	prior, isThere, err := c.prior(summary, review)
	if err != nil {
		c.lose(summary, err)
	}
	if !isThere {
		return
	}
	f := &followUp{namespace: summary.Namespace, review: bytes.Clone(review), policies: ids, came: time.Now(), prior: prior}
	isQueued := c.requests.Offer(fmt.Sprint(summary.UID, ids), f, work.FirstLook)
	if !isQueued {
		c.lose(summary, errTooMany)
	}
}

type noHost struct{}

func (noHost) Lookup(context.Context, engine.Query) (engine.Data, error) {
	return engine.Data{}, errors.ErrUnsupported
}

func (j *job) isSetOffBy(request engine.RequestSummary) bool {
	return slices.ContainsFunc(j.Requests, func(t engine.Trigger) bool {
		return t.Operation == request.Operation && (t.Subresource == "" || t.Subresource == "*" || request.Subresource != "")
	})
}

func (c *Controller) lose(request engine.RequestSummary, why error) {
	c.Env.Dropped("requests")
	c.warnings.Do(func() {
		c.Env.Log.Error("the work that a request sets off is lost", "kind", request.Kind, "namespace", request.Namespace, "name", request.Name, "error", why)
	})
}

// Run follows up on this replica's requests until ctx ends.
func (c *Controller) Run(ctx context.Context) {
	c.requests.Run(ctx, workers, func(ctx context.Context, key string, f *followUp) {
		var request engine.Request
		var delay time.Duration
		err := request.ParseReview(f.review)
		if err == nil {
			delay, err = c.follow(ctx, f, &request)
		}
		if err != nil && time.Since(f.came) < followUpLifetime {
			f.failures++
			delay = retryDelay(err, f.failures)
		}
		if delay > 0 {
			c.requests.Offer(key, f, delay) // A worker's own key always fits.
		} else if err != nil {
			c.lose(request.Summary(), err)
		}
	})
}

// follow says how long to wait, if the request has not been carried out yet.
func (c *Controller) follow(ctx context.Context, f *followUp, request *engine.Request) (wait time.Duration, err error) {
	defer c.Env.Recover()
	ctx, release, err := c.Env.Limits.Hold(ctx, f.review)
	defer release()
	if err != nil {
		return 0, err
	}
	attempt, err := work.AttemptOf(f.review)
	if err != nil {
		return 0, err
	}
	if !f.isConfirmed {
		f.isConfirmed, err = c.wasCarriedOut(ctx, f, attempt, request)
		if err != nil {
			return 0, err
		}
		if !f.isConfirmed {
			return work.NextLook(f.came), nil
		}
		f.done = map[engine.PolicyID]map[string]bool{}
	}
	if attempt.Operation == engine.Connect {
		if request, err = withMetadata(f.review, attempt); err != nil {
			return 0, err
		}
	}
	isOwn, summary := c.isOwn(ctx, attempt), request.Summary()
	for _, id := range f.policies {
		if p := c.table.get(id); p != nil {
			if f.done[id] == nil {
				f.done[id] = map[string]bool{}
			}
			work.ForgetResults(ctx)
			r := c.newRun(p, triggerOf(summary), f.done[id])
			r.request = func(engine.Operation) (*engine.Request, error) { return request, nil }
			err = cmp.Or(err, r.follow(ctx, summary, isOwn))
		}
	}
	return 0, err
}

// withMetadata names the object of an exec or an attach after its Pod, as rules written for Kyverno expect.
func withMetadata(review []byte, a *work.Attempt) (*engine.Request, error) {
	text := review
	var whole map[string]any
	if a.Object != nil && a.Object["metadata"] == nil && decode.JSON(review, &whole) == nil {
		a.Object["metadata"] = kube.Meta{Namespace: a.Namespace, Name: a.Name}
		whole["request"].(map[string]any)["object"] = a.Object // It has been parsed as a review.
		text, _ = json.Marshal(whole)                          // It came from JSON.
	}
	request := new(engine.Request)
	return request, request.ParseReview(text)
}

func triggerOf(request engine.RequestSummary) kube.Reference {
	object := request.Object
	trigger := kube.Reference{APIVersion: object.APIVersion, Kind: request.Kind, Namespace: request.Namespace, Name: cmp.Or(object.Name, request.Name), UID: object.UID}
	if trigger.APIVersion == "v1" && trigger.Kind == "Namespace" {
		trigger.Namespace = ""
	}
	return trigger
}

func (r *run) follow(ctx context.Context, request engine.RequestSummary, isOwn bool) (err error) {
	for i := range r.policy.jobs {
		j := &r.policy.jobs[i]
		if r.done[j.Name] || !j.isSetOffBy(request) || (isOwn && !j.SeesOwnWrites) {
			continue
		}
		results, failure := r.resultsOf(ctx, j, request.Operation)
		switch {
		case failure != nil || len(results) == 0:
		case j.Type == engine.RuleMutateExisting:
			failure = r.mutate(ctx, j, results)
		case applies(results[0]):
			_, failure = r.generate(ctx, j, &results[0], written, true)
		}
		err = cmp.Or(err, r.finish(ctx, j, failure))
	}
	return err
}

// isOwn reports whether background work made the request. Anyone can take its field manager's name, but not its user's.
func (c *Controller) isOwn(ctx context.Context, request *work.Attempt) bool {
	if request.Options.FieldManager != kube.Manager {
		return false
	}
	if c.username.Load() == nil {
		var review struct {
			Status struct{ UserInfo struct{ Username string } }
		}
		if c.Env.Client.Send(ctx, http.MethodPost, "/apis/authentication.k8s.io/v1/selfsubjectreviews", struct{}{}, &review) != nil {
			return true // Taking it for another's could start a loop.
		}
		c.username.Store(&review.Status.UserInfo.Username)
	}
	return *c.username.Load() == request.UserInfo.Username
}
