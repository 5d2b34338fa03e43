package link

import (
	"context"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAHandlerLearnsThatItsClientHasLeft(t *testing.T) {
	poll := func(ctx context.Context) {
		for ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
	}
	wait := func(ctx context.Context) { <-ctx.Done() }
	for name, test := range map[string]struct {
		await     func(context.Context)
		armsFirst bool
	}{"computing": {await: poll}, "waiting": {await: wait}, "having waited for memory": {await: poll, armsFirst: true}} {
		begun, ended := make(chan bool), make(chan error)
		c := start(t, func(r *Request) {
			ctx := r.SetDeadline(time.Now().Add(time.Minute))
			if test.armsFirst {
				ctx.Done()
			}
			_, _ = io.ReadAll(r)
			close(begun)
			test.await(ctx)
			ended <- ctx.Err()
		}).dial()
		c.send(post + "Content-Length: 2\r\n\r\nhi")
		<-begun
		require.NoError(t, c.NetConn().Close())
		assert.ErrorIs(t, <-ended, context.Canceled, name)
	}
}

func TestWatchingAClientLosesNothingAndEndsWithItsRequest(t *testing.T) {
	contexts, letGo := make(chan context.Context), make(chan bool)
	c := start(t, func(r *Request) {
		ctx := r.SetDeadline(time.Now().Add(time.Hour))
		body, _ := io.ReadAll(r)
		ctx.Done()
		contexts <- ctx
		<-letGo
		assert.NoError(t, ctx.Err())
		r.Reply(http.StatusOK, "text/plain", body)
	}).dial()
	const head = post + "Content-Length: 1\r\n\r\n"
	c.send(head + "a")
	first := <-contexts
	c.send(head + "b")
	letGo <- true
	<-contexts
	assert.ErrorIs(t, first.Err(), context.Canceled)
	letGo <- true
	assert.Equal(t, "a", c.next().body)
	assert.Equal(t, "b", c.next().body)

	c.send(head + "c")
	<-contexts
	letGo <- true
	assert.Equal(t, "c", c.next().body)
}

func contextFor(timeout time.Duration) *requestContext {
	c := newConn(new(Server), nil)
	r := Request{Received: time.Now(), conn: c}
	r.SetDeadline(r.Received.Add(timeout))
	return c.context
}

func TestPollingMakesNoTimerAtFirst(t *testing.T) {
	for _, timeout := range []time.Duration{watchAfter / 2, time.Second} {
		synctest.Test(t, func(t *testing.T) {
			ctx := contextFor(timeout)
			require.NoError(t, ctx.Err())
			require.Nil(t, ctx.timed)

			time.Sleep(timeout)
			require.ErrorIs(t, ctx.Err(), context.DeadlineExceeded)
		})
	}
}

func TestADerivedContextEndsAtTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		child, cancel := context.WithCancel(contextFor(time.Second))
		defer cancel()

		<-child.Done()
		require.Equal(t, time.Second, time.Since(start))
		require.ErrorIs(t, child.Err(), context.DeadlineExceeded)
	})
}
