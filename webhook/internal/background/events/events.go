// Package events writes Kubernetes Events as hints: merged, rate-limited, and never tried twice.
package events

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/stile-policy/stile/webhook/internal/background/queue"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// One namespace can fill half of maxWaiting.
	maxWaiting    = 2000
	maxRemembered = 2000
	// repeatAfter is the least time between two writes of one Event.
	repeatAfter = time.Minute
	// staleAfter drops an Event that waited so long that its object may be gone.
	staleAfter      = 5 * time.Minute
	perSecond, most = 5, 25
	maxMessageBytes = 1024
)

// The reasons and actions are Kyverno's, because alerts select by them.
const (
	Violation = "PolicyViolation"
	Applied   = "PolicyApplied"
	Failed    = "PolicyError"
	Skipped   = "PolicySkipped"

	Blocked   = "Resource Blocked"
	Passed    = "Resource Passed"
	Generated = "Resource Generated"
	Mutated   = "Resource Mutated"
	CleanedUp = "Resource Cleaned Up"
	NoAction  = "None"
)

// Topic is what makes two Events the same one.
type Topic struct {
	About kube.Reference
	// Component follows the installation's name, as in stile-admission.
	Component      string
	Reason, Action string
	// Rule tells apart the rules that speak of one object.
	Rule string
}

type occurrence struct {
	message string
	related kube.Reference
	count   int
	at      time.Time
}

// written is an Event that the cluster has.
type written struct {
	name  string
	count int
	at    time.Time
}

// Config is what a [Recorder] needs.
type Config struct {
	Client *kube.Client
	// Name is the installation's, and Instance the replica's.
	Name, Instance string
	// WantsSuccess says whether an action that went well is to have an Event.
	WantsSuccess func(action string) bool
	Dropped      func(what string)
	Log          *slog.Logger
}

// Recorder is safe for concurrent use. A nil Recorder records nothing.
type Recorder struct {
	config  Config
	waiting *queue.Queue[Topic, occurrence]
	limiter *rate.Limiter

	mu     sync.Mutex
	recent map[Topic]written
}

// New returns a recorder that writes nothing until it runs.
func New(config Config) *Recorder {
	waiting := queue.New(queue.Config[Topic, occurrence]{Tenant: tenantOf, Places: maxWaiting, Merge: merge})
	return &Recorder{config: config, limiter: rate.NewLimiter(perSecond, most), recent: map[Topic]written{}, waiting: waiting}
}

// tenantOf takes an Event about a cluster policy to be the tenant's whose object gave rise to it.
func tenantOf(topic Topic, o occurrence) string {
	return cmp.Or(topic.About.Namespace, o.related.Namespace)
}

func merge(a, b occurrence) occurrence {
	count := a.count + b.count
	if a.at.After(b.at) {
		b = a
	}
	b.count = count
	return b
}

// Wants reports whether an action that went well is to have an Event.
func (r *Recorder) Wants(action string) bool { return r != nil && r.config.WantsSuccess(action) }

// Record never blocks. related may be zero.
func (r *Recorder) Record(topic Topic, related kube.Reference, message string) {
	if r == nil {
		return
	}
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes-3], "") + "..."
	}
	r.offer(topic, occurrence{message, related, 1, time.Now()})
}

func (r *Recorder) offer(topic Topic, o occurrence) {
	if !r.waiting.Offer(topic, o, max(0, repeatAfter-time.Since(r.last(topic).at))) {
		r.config.Dropped("events")
	}
}

func (r *Recorder) last(topic Topic) written {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.recent[topic]
}

// Len counts the Events that wait.
func (r *Recorder) Len() int {
	if r == nil {
		return 0
	}
	return r.waiting.Len()
}

// Run writes until ctx ends.
func (r *Recorder) Run(ctx context.Context) {
	if r != nil {
		r.waiting.Run(ctx, queue.Workers{Shared: 1}, r.handle)
	}
}

func (r *Recorder) handle(ctx context.Context, topic Topic, o occurrence) {
	last := r.last(topic)
	if time.Since(last.at) < repeatAfter {
		r.offer(topic, o)
		return
	}
	if time.Since(o.at) > staleAfter || r.limiter.Wait(ctx) != nil {
		r.config.Dropped("events")
		return
	}
	next, err := r.write(ctx, topic, o, last)
	if err != nil && ctx.Err() == nil {
		r.config.Dropped("events")
		r.config.Log.Debug("an Event was not written", "about", topic.About.String(), "error", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.recent) >= maxRemembered {
		clear(r.recent)
	}
	r.recent[topic] = next
}

// Verdict words what a rule made of an object, for an Event about the policy.
func Verdict(object kube.Reference, rule, result, message string) string {
	if rule != "" {
		rule = "[" + rule + "] "
	}
	return fmt.Sprintf("%s: %s%s; %s", object, rule, result, message)
}
