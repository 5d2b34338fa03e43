package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const (
	fullAccessReviews = 1000
	// leastAccessReviews still give a steady median.
	leastAccessReviews = 100
	maxReviewOverNone  = 2.0
	webhooksPath       = "/apis/admissionregistration.k8s.io/v1/"
)

var (
	accessReview = Object{Collection: "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
		JSON: []byte(`{"spec":{"resourceAttributes":{"verb":"list","resource":"pods"}}}`)}
	// deadAPI stands for a metrics server that is down.
	deadAPI = Object{Collection: "/apis/apiregistration.k8s.io/v1/apiservices", JSON: []byte(`{"metadata":{"name":"v1beta1.metrics.k8s.io"},
"spec":{"group":"metrics.k8s.io","version":"v1beta1","groupPriorityMinimum":100,"versionPriority":100,"insecureSkipTLSVerify":true,
"service":{"namespace":"default","name":"absent"}}}`)}
	// quarantined is of a kind that only the wildcard policy guards.
	quarantined = Object{Collection: "/api/v1/namespaces/default/serviceaccounts?dryRun=All",
		JSON: []byte(`{"metadata":{"name":"a","labels":{"example.com/quarantined":"true"}}}`)}
)

// AccessReviews times SelfSubjectAccessReviews while a policy guards every kind:
// with Stile running, with Stile dead, and with its webhooks gone.
func (s *Suite) AccessReviews(ctx context.Context) (target.Table, error) {
	run := reviewRun{count: max(s.scaled(fullAccessReviews), leastAccessReviews)}
	table := target.Table{Title: fmt.Sprintf("%d access reviews, under a policy for every kind", run.count)}
	policies, err := s.Sources.OwnPolicies("access-reviews")
	if err != nil {
		return table, err
	}
	table.Method = []string{fmt.Sprintf("%d policies from %s, and an aggregated API that is down; medians, one review at a time", len(policies.Files), policies.Origin)}
	err = s.WithStile(ctx, nil, func(p *Plane, stile *Stile) (err error) {
		run.Plane, run.stile = p, stile
		if err := p.Create(ctx, deadAPI); err != nil {
			return err
		}
		if err := p.createClusterPolicies(ctx, policies); err != nil {
			return err
		}
		table.Rows, err = run.measure(ctx)
		return err
	})
	return table, err
}

type reviewRun struct {
	*Plane
	stile *Stile
	count int
}

// reviewTimes is what became of a batch of access reviews.
type reviewTimes struct {
	medianMs float64
	slowest  time.Duration
	failed   mishaps
}

func (r *reviewRun) measure(ctx context.Context) ([]target.Row, error) {
	var running, dead, none reviewTimes
	var before, after float64
	err := inOrder(ctx,
		r.awaitAnswer("denied the request"),
		func(ctx context.Context) error { r.send(ctx); return nil }, // A new API server is slow.
		func(ctx context.Context) (err error) {
			before, err = r.stile.Metric(ctx, "stile_reviews_total")
			return
		},
		func(ctx context.Context) error { running = r.send(ctx); return running.failed.first },
		func(ctx context.Context) (err error) { after, err = r.stile.Metric(ctx, "stile_reviews_total"); return },
		func(context.Context) error { r.stile.kill(); return nil },
		r.awaitAnswer("failed calling webhook"),
		func(ctx context.Context) error { dead = r.send(ctx); return nil },
		r.removeWebhooks,
		r.awaitAnswer(admitted),
		func(ctx context.Context) error { none = r.send(ctx); return none.failed.first },
	)
	if err != nil {
		return nil, err
	}
	overNone := func(name string, with reviewTimes) target.Row {
		return target.AtMost(name, with.medianMs/none.medianMs, "x", maxReviewOverNone,
			fmt.Sprintf("%.2f ms against %.2f ms; the slowest took %s", with.medianMs, none.medianMs, with.slowest.Round(100*time.Microsecond)))
	}
	return []target.Row{
		target.AtMost("requests that reached Stile", after-before, "", 0, ""),
		overNone("a review, over that with no webhook", running),
		target.AtMost("Stile dead: reviews that failed", float64(dead.failed.count), "", 0, dead.failed.describe("")),
		overNone("Stile dead: a review, over no webhook", dead),
	}, nil
}

func (r *reviewRun) send(ctx context.Context) (times reviewTimes) {
	ms := make([]float64, r.count)
	for i := range ms {
		took, err := timed(ctx, func(ctx context.Context) error { return r.Create(ctx, accessReview) })
		if err != nil {
			times.failed.add(err)
		}
		ms[i], times.slowest = 1000*took.Seconds(), max(times.slowest, took)
	}
	times.medianMs = stats.Median(ms)
	return times
}

const admitted = "it was admitted"

// awaitAnswer shows, by the fate of an object that the wildcard forbids, what state the webhooks are in.
func (r *reviewRun) awaitAnswer(want string) func(context.Context) error {
	return func(ctx context.Context) error {
		return Poll(ctx, fmt.Sprintf("the answer %q", want), func() error {
			answer := r.Create(ctx, quarantined)
			if answer == nil {
				answer = errors.New(admitted)
			}
			if strings.Contains(answer.Error(), want) {
				return nil
			}
			return answer
		})
	}
}

func (r *reviewRun) removeWebhooks(ctx context.Context) error {
	return errors.Join(
		r.Do(ctx, http.MethodDelete, webhooksPath+"validatingwebhookconfigurations", nil, nil),
		r.Do(ctx, http.MethodDelete, webhooksPath+"mutatingwebhookconfigurations", nil, nil))
}
