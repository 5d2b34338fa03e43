package kube

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
)

const (
	// maxRetries is client-go's.
	maxRetries = 10
	// restartTime is how long an API server that takes no connection is thought to be restarting.
	restartTime = 30 * time.Second
	// The first pause is short because a Service sends a new connection to another API server.
	firstPause, longestPause = 10 * time.Millisecond, 500 * time.Millisecond
)

// retrying makes a call until it succeeds, or is not worth another try. It repeats what
// client-go does, and also a call that a restarting API server never received.
func (c *Client) retrying(ctx context.Context, call Call, try func() error) error {
	isGet := cmp.Or(call.Method, http.MethodGet) == http.MethodGet
	pause := firstPause
	for retries := 0; ; pause = min(2*pause, longestPause) {
		err := try()
		status, isRefusal := errors.AsType[*StatusError](err)
		wait := pause
		switch {
		case err == nil:
			return nil
		case c.isWatching && !HasCode(err, http.StatusTooManyRequests):
			return err // A watch tries again by itself, and its handler must hear that it is behind.
		case isRefusal && status.retryAfter != nil:
			wait = *status.retryAfter
			retries++
		case isUnsent(err) && c.outage.mayBeRestart():
		case isGet && isCutOff(err):
			retries++
		default:
			return err
		}
		if retries > maxRetries || !lastsFor(ctx, wait) || !loop.Sleep(ctx, wait) {
			return err
		}
	}
}

func lastsFor(ctx context.Context, d time.Duration) bool {
	deadline, has := ctx.Deadline()
	return !has || time.Until(deadline) > d
}

// isUnsent reports whether no connection was made, so that even a write is safe to repeat.
func isUnsent(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

func isCutOff(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsConnectionReset(err) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err)
}

// outage tells a restart from a wrong address and from a long outage, for which no call should wait.
type outage struct {
	// patientUntil is in Unix nanoseconds. It is 0 until the API server has answered once.
	patientUntil atomic.Int64
}

const whileAnswering = math.MaxInt64

// note takes the outcome of sending a request.
func (o *outage) note(err error) {
	if err == nil {
		o.patientUntil.Store(whileAnswering)
	} else if isUnsent(err) {
		o.patientUntil.CompareAndSwap(whileAnswering, time.Now().Add(restartTime).UnixNano())
	}
}

func (o *outage) mayBeRestart() bool { return time.Now().UnixNano() < o.patientUntil.Load() }
