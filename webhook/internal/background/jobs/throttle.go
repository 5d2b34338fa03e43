package jobs

import (
	"sync"
	"time"

	"github.com/stile-policy/stile/webhook/internal/background/work"
)

// throttle keeps a fight with another controller over one object, or a loop of policies, from using up the budget.
type throttle struct {
	mu     sync.Mutex
	since  time.Time
	counts map[work.Place]int
}

func (d *throttle) delay(place work.Place) time.Duration {
	const freePerMinute, pause = 10, 30 * time.Second
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.since) > time.Minute {
		d.since, d.counts = time.Now(), map[work.Place]int{}
	}
	if d.counts[place]++; d.counts[place] > freePerMinute {
		return pause
	}
	return 0
}
