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

// Holder is work that holds something that others need, such as memory.
type Holder interface {
	// StandAside readies the work for a long wait. After an error, it must not wait.
	StandAside() error
}

type holderKey struct{}

// WithHolder says whom [StandAside] tells.
func WithHolder(ctx context.Context, holder Holder) context.Context {
	return context.WithValue(ctx, holderKey{}, holder)
}

// StandAside is for the goroutine of the work under ctx, when a wait turns out to be long.
func StandAside(ctx context.Context) error {
	if holder, has := ctx.Value(holderKey{}).(Holder); has {
		return holder.StandAside()
	}
	return nil
}
