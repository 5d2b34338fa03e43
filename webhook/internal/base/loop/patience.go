package loop

import (
	"context"
	"time"
)

// LeavingTime ends a wait before the request's deadline. Otherwise one look-up that
// hangs, even for an Audit rule, would make an error of every rule after it.
func LeavingTime(ctx context.Context) (context.Context, context.CancelFunc) {
	// However many look-ups hang, this much is left for the rules that need none.
	const leastLeft = 100 * time.Millisecond
	deadline, has := ctx.Deadline()
	if !has {
		return ctx, func() {}
	}
	return context.WithDeadline(ctx, deadline.Add(-max(time.Until(deadline)/4, leastLeft)))
}
