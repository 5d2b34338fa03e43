package manager

import (
	"context"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/policyreport"
	"github.com/stile-policy/stile/webhook/internal/background/queue"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// One namespace can fill half of each.
	maxReviews, maxReviewBytes = 4000, 16 << 20
	// clockSlack is how far this replica's clock may be ahead of the API server's, which is in whole seconds.
	clockSlack = 5 * time.Second
)

// reviewResults is the results of one review.
type reviewResults struct {
	object     kube.Reference
	entries    []policyreport.Entry
	review     []byte
	isMutation bool
	came       time.Time
}

// pendingResults keeps a request's results from the reports until the stored object shows that it was carried out.
// A request that is refused later must not turn a report from fail to pass.
type pendingResults struct {
	env     *work.Env
	report  func(object kube.Reference, oldVersion string, entries []policyreport.Entry)
	waiting *queue.Queue[*reviewResults, int] // with each review's length
}

func newPendingResults(env *work.Env, report func(kube.Reference, string, []policyreport.Entry)) *pendingResults {
	return &pendingResults{env: env, report: report, waiting: queue.New(queue.Config[*reviewResults, int]{
		Tenant: func(n *reviewResults, _ int) string { return n.object.Namespace },
		Places: maxReviews, Size: func(size int) int { return size }, Bytes: maxReviewBytes,
	})}
}

// add never blocks.
func (s *pendingResults) add(n *reviewResults) {
	n.came = time.Now()
	s.offer(n, work.FirstLook)
}

func (s *pendingResults) offer(n *reviewResults, delay time.Duration) {
	if !s.waiting.Offer(n, len(n.review), delay) {
		s.env.Dropped("report_results")
	}
}

func (s *pendingResults) run(ctx context.Context) {
	if s == nil {
		return
	}
	s.waiting.Run(ctx, queue.Workers{Shared: 2, Spare: 1}, func(ctx context.Context, n *reviewResults, _ int) {
		defer s.env.Recover()
		isSettled, err := s.settle(ctx, n)
		switch wait := work.NextLook(n.came); {
		case isSettled, kube.IsUnauthorized(err): // What Stile may not read has no report.
		case wait > 0 && (err == nil || kube.IsTransient(err)):
			s.offer(n, wait)
		case err != nil:
			s.env.Dropped("report_results")
		}
	})
}

// settle hands the results on, with the stored object's uid, if their request was carried out.
func (s *pendingResults) settle(ctx context.Context, n *reviewResults) (bool, error) {
	attempt, err := work.AttemptOf(n.review)
	if err != nil {
		return false, err
	}
	stored, err := attempt.Stored(ctx, s.env.Client)
	if err != nil || !n.isShownBy(attempt, stored) {
		return false, err
	}
	n.object.UID = work.MetaOf(stored).UID
	s.report(n.object, work.MetaOf(attempt.OldObject).ResourceVersion, n.entries)
	return true, nil
}

func (n *reviewResults) isShownBy(attempt *work.Attempt, stored map[string]any) bool {
	before, now := work.MetaOf(attempt.OldObject), work.MetaOf(stored)
	switch {
	case now.UID == "":
		return false
	case !n.isMutation:
		return attempt.WasCarriedOut(before, stored)
	case attempt.Operation == engine.Create: // The object has no uid yet, and other webhooks may change anything.
		return now.Created.After(n.came.Add(-clockSlack))
	}
	return now.UID == before.UID && now.ResourceVersion != before.ResourceVersion
}
