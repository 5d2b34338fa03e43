package policyreport

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// maxNoted and notedPerSecond bound the memory of the results that wait for their objects to age.
	notedPerSecond, maxNoted = 500, 10_000
	// keptForQuiet more are only for the namespaces that have noted at most quietResults in the present period.
	keptForQuiet, quietResults, period = 2500, 500, 20 * time.Second
)

// allowance limits the rate of noted results, in a way that one namespace cannot use up.
type allowance struct {
	mu     sync.Mutex
	bucket *rate.Limiter
	since  time.Time
	noted  map[string]int
}

func newAllowance() *allowance {
	return &allowance{bucket: rate.NewLimiter(notedPerSecond, maxNoted+keptForQuiet)}
}

func (a *allowance) take(namespace string, results int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.since) > period {
		a.since, a.noted = time.Now(), map[string]int{}
	}
	isQuiet := a.noted[namespace]+results <= quietResults
	if !isQuiet && a.bucket.Tokens()-float64(results) < keptForQuiet {
		return false
	}
	if !a.bucket.AllowN(time.Now(), results) {
		return false
	}
	a.noted[namespace] += results
	return true
}
