// Package deadline gives a request a deadline without giving it a timer.
package deadline

import (
	"context"
	"sync"
	"time"
)

// Context is a context with a deadline. Nearly every request only polls Err,
// which reads the clock; the timer and the channel are made for the few that
// wait on Done.
type Context struct {
	context.Context
	at time.Time

	once   sync.Once
	timed  context.Context
	cancel context.CancelFunc
}

// New returns a context that ends at a time, or with parent. Its timer, if it
// comes to have one, is freed when either happens.
func New(parent context.Context, at time.Time) *Context {
	if earlier, ok := parent.Deadline(); ok && earlier.Before(at) {
		at = earlier
	}
	return &Context{Context: parent, at: at}
}

// Deadline implements [context.Context].
func (c *Context) Deadline() (time.Time, bool) { return c.at, true }

// Done implements [context.Context].
func (c *Context) Done() <-chan struct{} {
	c.once.Do(func() { c.timed, c.cancel = context.WithDeadline(c.Context, c.at) })
	return c.timed.Done()
}

// Err implements [context.Context].
func (c *Context) Err() error {
	if c.Context.Err() == nil && time.Until(c.at) > 0 {
		return nil
	}
	<-c.Done() // Err must not report an end before Done does
	return c.timed.Err()
}
