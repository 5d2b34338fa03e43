package server

import (
	"errors"
	"strings"
	"time"
)

const (
	// A webhook's default and greatest timeoutSeconds.
	defaultTimeout = 10 * time.Second
	maxTimeout     = 30 * time.Second
	// The API server rounds the time that is left up to a whole second, and the
	// reply needs a moment to get back.
	timeoutMargin = time.Second + 100*time.Millisecond
)

var errBadTimeout = errors.New("the timeout parameter must be a positive duration, such as 10s")

// timeAllowed returns how long a request with this query may take.
func timeAllowed(rawQuery string) (time.Duration, error) {
	timeout := defaultTimeout
	for parameter := range strings.SplitSeq(rawQuery, "&") {
		if text, ok := strings.CutPrefix(parameter, "timeout="); ok {
			asked, err := time.ParseDuration(text)
			if err != nil || asked <= 0 {
				return 0, errBadTimeout
			}
			timeout = min(asked, maxTimeout)
			break
		}
	}
	return max(timeout-timeoutMargin, timeout/2), nil
}
