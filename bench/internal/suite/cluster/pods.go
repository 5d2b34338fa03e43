package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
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
	// A Pod in flight is not cancelled, so that a slow one counts.
	sending, stop := context.WithCancel(ctx)
	var t traffic
	var mu sync.Mutex
	var senders sync.WaitGroup
	for sender := range podSenders {
		senders.Go(func() {
			for i := sender; sleep(sending, podPause) == nil; i += podSenders {
				tenant, start := i*podStride%tenants, time.Now()
				err := s.admitPod(ctx, c, tenant, workload.TenantID(tenant))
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
