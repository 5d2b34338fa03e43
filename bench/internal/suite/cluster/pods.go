package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

const (
	podSenders = 2
	podPause   = 10 * time.Millisecond
	// podStride is a prime, so that even a short run visits tenants from first to last.
	podStride = 7919
)

var errWrong = errors.New("admitted without its policy's mutation")

// admitPod creates a Pod by dry run, and checks that it was given an id.
func (s *Suite) admitPod(ctx context.Context, c *Client, tenant, id int) error {
	namespace := workload.TenantNamespace(tenant)
	pod, err := s.Sources.Pod(namespace, tenant)
	if err != nil {
		return err
	}
	var admitted struct{ Spec podSpec }
	if err := c.Do(ctx, http.MethodPost, "/api/v1/namespaces/"+namespace+"/pods?dryRun=All", pod, &admitted); err != nil {
		return err
	}
	if err := admitted.Spec.check(id); err != nil {
		return fmt.Errorf("a Pod in %s was %w", namespace, err)
	}
	return nil
}

// trialPod is a Pod to create by dry run.
func (s *Suite) trialPod(namespace string) (Object, error) {
	pod, err := s.Sources.Pod(namespace, 0)
	return Object{Collection: "/api/v1/namespaces/" + namespace + "/pods?dryRun=All", JSON: pod}, err
}

// rateOf creates an object again and again, with several clients, and returns the creates a second.
func (c *Client) rateOf(ctx context.Context, o Object, span time.Duration) (float64, error) {
	var created atomic.Int64
	start := time.Now()
	sender := func(ctx context.Context) (err error) {
		for err == nil && time.Since(start) < span {
			err = c.Create(ctx, o)
			created.Add(1)
		}
		return err
	}
	err := together(ctx, slices.Repeat([]func(context.Context) error{sender}, rateClients)...)
	return float64(created.Load()) / time.Since(start).Seconds(), err
}

// mishaps counts errors, and keeps the first.
type mishaps struct {
	count int
	first error
}

func (m *mishaps) add(err error) {
	if m.count++; m.first == nil {
		m.first = err
	}
}

func (m *mishaps) describe(otherwise string) string {
	if m.first == nil {
		return otherwise
	}
	return "the first: " + m.first.Error()
}

// traffic is what became of the Pods that were sent.
type traffic struct {
	right         []time.Duration
	wrong, failed mishaps
}

func (t *traffic) String() string {
	return fmt.Sprintf("%d right, %d refused", len(t.right), t.failed.count)
}

func (t *traffic) slowest() time.Duration {
	return stats.NewDurations(t.right).Max().Round(time.Millisecond)
}

// sendPodsDuring sends tenants' Pods for as long as do runs.
func (s *Suite) sendPodsDuring(ctx context.Context, c *Client, tenants int, do func() error) (*traffic, error) {
	send := func(i int) error {
		tenant := i * podStride % tenants
		return s.admitPod(ctx, c, tenant, workload.TenantID(tenant))
	}
	return sendDuring(ctx, podPause, send, do)
}

// sendDuring times Pods for as long as do runs. Each sender pauses after each Pod.
func sendDuring(ctx context.Context, pause time.Duration, send func(i int) error, do func() error) (*traffic, error) {
	// A Pod in flight is not cancelled, so that a slow one counts.
	sending, stop := context.WithCancel(ctx)
	var t traffic
	var mu sync.Mutex
	var senders sync.WaitGroup
	for sender := range podSenders {
		senders.Go(func() {
			for i := sender; sleep(sending, pause) == nil; i += podSenders {
				start := time.Now()
				err := send(i)
				mu.Lock()
				switch {
				case err == nil:
					t.right = append(t.right, time.Since(start))
				case errors.Is(err, errWrong):
					t.wrong.add(err)
				default:
					t.failed.add(err)
				}
				mu.Unlock()
			}
		})
	}
	err := do()
	stop()
	senders.Wait()
	if err == nil && len(t.right)+t.wrong.count == 0 {
		err = fmt.Errorf("no Pod was admitted: %s", t.failed.describe("none was sent"))
	}
	return &t, err
}
