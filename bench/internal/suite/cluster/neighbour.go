package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

const (
	neighbourIndex     = 0
	triggerPause       = 500 * time.Millisecond
	generationPatience = 5 * time.Second
	// unreviewedNamespace is one that the default settings keep from Stile.
	unreviewedNamespace = "kube-public"
	unreviewedPause     = 3 * podPause

	// The neighbour's two generate rules put these after the trigger's name.
	fromWatch   = "-watch"
	fromRequest = "-user"
)

// neighbour is a tenant with ordinary needs: a policy for its Pods, and two generate rules.
type neighbour struct {
	suite *Suite
	*Client
}

// felt is how the neighbour was served.
type felt struct {
	pods, unreviewed *traffic
	generation
}

// check fails unless the neighbour was served well enough for a comparison.
func (f felt) check() error {
	err := errors.Join(f.pods.failed.first, f.pods.wrong.first, f.unreviewed.failed.first)
	if f.lost > 0 {
		err = errors.Join(err, fmt.Errorf("%d of the neighbour's %d objects were not generated", f.lost, f.due))
	}
	return err
}

func (n neighbour) moveIn(ctx context.Context) error {
	namespace := workload.TenantNamespace(neighbourIndex)
	forPods, podsErr := n.suite.policyForEach(1, "tenant-pod-policy")
	generating, generatingErr := n.suite.Sources.OwnPolicies("neighbour")
	pod, podErr := n.suite.trialPod(namespace)
	if err := errors.Join(podsErr, generatingErr, podErr); err != nil {
		return err
	}
	return inOrder(ctx,
		func(ctx context.Context) error { _, err := n.CreatePolicies(ctx, forPods); return err },
		func(ctx context.Context) error { return n.createFromFiles(ctx, policiesIn(namespace), generating) },
		func(ctx context.Context) error { _, err := n.rateOf(ctx, pod, warmSpan); return err },
		settle,
	)
}

// observe sends Pods and triggers for as long as do runs.
func (n neighbour) observe(ctx context.Context, wave string, do func(context.Context) error) (f felt, err error) {
	pod, err := n.suite.trialPod(unreviewedNamespace)
	if err != nil {
		return f, err
	}
	withUnreviewed := func() (err error) {
		f.unreviewed, err = sendDuring(ctx, unreviewedPause, func(int) error { return n.Create(ctx, pod) }, func() error { return do(ctx) })
		return err
	}
	f.generation, err = n.triggerDuring(ctx, wave, func() (err error) {
		f.pods, err = n.suite.sendPodsDuring(ctx, n.Client, neighbourIndex+1, withUnreviewed)
		return err
	})
	if err != nil {
		return f, err
	}
	for _, sent := range []*traffic{f.pods, f.unreviewed} {
		if _, enough := stats.NewDurations(sent.right).At(stats.P99); !enough {
			return f, fmt.Errorf("too few Pods for a p99: %s", sent)
		}
	}
	return f, nil
}

// triggerDuring creates triggers for as long as do runs, and watches for what they generate.
func (n neighbour) triggerDuring(ctx context.Context, wave string, do func() error) (generation, error) {
	namespace := workload.TenantNamespace(neighbourIndex)
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	stream, err := n.open(watching, http.MethodGet, configMapsIn(namespace)+"?watch=1&resourceVersion=0", nil)
	if err != nil {
		return generation{}, err
	}
	waits := newWaits()
	watchEnded := make(chan error, 1)
	go func() { watchEnded <- errors.Join(waits.follow(stream), stream.Close()) }()

	sending, stopSending := context.WithCancel(ctx)
	err = together(ctx,
		func(context.Context) error { defer stopSending(); return do() },
		func(ctx context.Context) error {
			for i := 0; sleep(sending, triggerPause) == nil; i++ {
				name := fmt.Sprint(wave, "-", i)
				waits.begin(name, time.Now())
				if err := n.Create(ctx, configMap(namespace, name, "order", "")); err != nil {
					return err
				}
			}
			return nil
		})
	if err != nil {
		return generation{}, err
	}
	for end := time.Now().Add(generationPatience); waits.sum(time.Now()).lost > 0 && time.Now().Before(end); {
		if err := sleep(ctx, pollInterval); err != nil {
			return generation{}, err
		}
	}
	select {
	case err := <-watchEnded:
		return generation{}, fmt.Errorf("the watch of generated objects ended: %w", err)
	default:
		return waits.sum(time.Now()), nil
	}
}

// generation is what became of the objects that some triggers called for.
type generation struct {
	due, lost int
	// slowest is by rule. A lost object counts with the time that it was waited for.
	slowest map[string]time.Duration
}

// waits has the times at which triggers were sent and objects were first seen, by name.
type waits struct {
	mu         sync.Mutex
	sent, seen map[string]time.Time
}

func newWaits() *waits { return &waits{sent: map[string]time.Time{}, seen: map[string]time.Time{}} }

func (w *waits) begin(trigger string, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sent[trigger] = now
}

// follow reads a watch until it ends, which is always with an error.
func (w *waits) follow(stream io.Reader) error {
	for events := json.NewDecoder(stream); ; {
		var event struct {
			Type   string
			Object generated
		}
		if err := events.Decode(&event); err != nil {
			return err
		}
		if event.Type == "ADDED" {
			w.mu.Lock()
			w.seen[event.Object.Metadata.Name] = time.Now()
			w.mu.Unlock()
		}
	}
}

func (w *waits) sum(now time.Time) generation {
	w.mu.Lock()
	defer w.mu.Unlock()
	g := generation{slowest: map[string]time.Duration{}}
	for trigger, sent := range w.sent {
		for _, rule := range []string{fromWatch, fromRequest} {
			g.due++
			seen, came := w.seen[trigger+rule]
			if !came {
				g.lost++
				seen = now
			}
			g.slowest[rule] = max(g.slowest[rule], seen.Sub(sent))
		}
	}
	return g
}
