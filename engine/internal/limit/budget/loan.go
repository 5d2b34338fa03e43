package budget

import "context"

const (
	// freeBytes is what an evaluation may use without asking. Nearly all use less.
	freeBytes  = 64 << 10
	yieldEvery = 500_000
)

// Limiter is the host's side of a [Loan].
type Limiter interface {
	Reserve(ctx context.Context, bytes int) error
	Yield(ctx context.Context) error
}

// Loan is what one evaluation has had from its host, who may be running many at once.
type Loan struct {
	From           Limiter // may be nil
	granted, steps int
}

// cover is told of some more steps, and of all the bytes that are needed.
func (l *Loan) cover(ctx context.Context, steps, bytes int) error {
	if l.From == nil {
		return nil
	}
	if bytes > freeBytes+l.granted {
		more := bytes + bytes/4 - l.granted // With a quarter to spare, it asks seldom.
		if err := l.From.Reserve(ctx, more); err != nil {
			return err
		}
		l.granted += more
	}
	if l.steps += steps; l.steps < yieldEvery {
		return nil
	}
	l.steps = 0
	return l.From.Yield(ctx)
}
