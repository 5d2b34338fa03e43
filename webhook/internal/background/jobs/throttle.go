package jobs

import (
	"sync"
	"time"

	"github.com/stile-policy/stile/webhook/internal/background/work"
)

// throttle keeps a fight with another controller over one object from using up the write budget.
type throttle struct {
	mu     sync.Mutex
	since  time.Time
	counts map[work.Place]int
}

func (t *throttle) delay(place work.Place) time.Duration {
	const freePerMinute, pause = 10, 30 * time.Second
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.since) > time.Minute {
		t.since, t.counts = time.Now(), map[work.Place]int{}
	}
	t.counts[place]++
	if t.counts[place] > freePerMinute {
		return pause
	}
	return 0
}
