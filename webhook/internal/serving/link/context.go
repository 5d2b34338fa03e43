package link

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// watchAfter is how long a request may compute before its client is watched. Nearly all end sooner.
const watchAfter = 10 * time.Millisecond

// requestContext ends at a deadline, when the client leaves, or with the request.
//
// Nearly every request only polls Err, which reads the clock, and the next request uses the same context again.
// The few that wait on Done or run for long arm it: it gets a timer and a goroutine to watch the client, and is not reused.
type requestContext struct {
	conn            *conn
	deadline, armAt time.Time
	isArmed         atomic.Bool

	mu     sync.Mutex
	timed  context.Context
	cancel context.CancelFunc
	// mayWatch is set from the end of the body to the reply, when nothing else uses the connection.
	mayWatch   bool
	watchEnded chan struct{} // nil unless the client is being watched
}

func (c *requestContext) Deadline() (time.Time, bool) { return c.deadline, true }

func (c *requestContext) Done() <-chan struct{} {
	c.arm()
	return c.timed.Done()
}

func (c *requestContext) Err() error {
	if !c.isArmed.Load() && time.Until(c.armAt) > 0 {
		return nil
	}
	c.arm()
	if time.Until(c.deadline) <= 0 {
		<-c.timed.Done() // On busy processors the timer is late, and Err must not report an end before Done does.
	}
	return c.timed.Err()
}

// Value lets a derived context find the timed one, and so do without a goroutine.
func (c *requestContext) Value(key any) any {
	if !c.isArmed.Load() {
		return nil
	}
	return c.timed.Value(key)
}

func (c *requestContext) arm() {
	if c.isArmed.Load() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timed == nil {
		c.timed, c.cancel = context.WithDeadline(context.Background(), c.deadline)
		c.isArmed.Store(true)
		c.watchIfDue()
	}
}

func (c *requestContext) allowWatching() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mayWatch = true
	c.watchIfDue()
}

func (c *requestContext) watchIfDue() {
	if !c.mayWatch || c.timed == nil || c.watchEnded != nil {
		return
	}
	c.conn.socket.isWatched = true
	c.conn.socket.armRead(time.Time{})
	ended := make(chan struct{})
	c.watchEnded = ended
	go func() {
		defer close(ended)
		// If the client sends its next request instead, that stays in the reader.
		err := c.conn.reader.Wait()
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			c.cancel()
		}
	}()
}

// stopWatching gives the connection back to the goroutine that serves it.
func (c *requestContext) stopWatching() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mayWatch = false
	if c.watchEnded == nil {
		return
	}
	c.conn.socket.armRead(time.Unix(1, 0))
	<-c.watchEnded
	c.watchEnded, c.conn.socket.isWatched = nil, false
}

func (c *conn) endContext() {
	c.context.stopWatching()
	if c.context.isArmed.Load() {
		c.context.cancel()
		c.context = &requestContext{conn: c}
	}
}
