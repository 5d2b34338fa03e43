package host

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
)

// supervisor keeps a verifier running for as long as one is wanted.
type supervisor struct {
	config  Config
	running sync.WaitGroup

	mu sync.Mutex
	// stop and current are nil while none is wanted.
	stop    context.CancelFunc
	current *attempt
	askers  int
	// isUnneeded says that no policy has an image rule, so that the verifier ends with the last question.
	isUnneeded, isClosed bool
}

// attempt is one start of the program. Its other fields are set when settled is closed.
type attempt struct {
	settled chan struct{}
	client  *protocol.Client
	err     error
	// next follows a start that succeeded.
	next *attempt
}

func newAttempt() *attempt { return &attempt{settled: make(chan struct{})} }

var errClosed = errors.New(protocol.Program + " has been stopped")

// ask asks once more if the verifier ends meanwhile, which need not be this question's doing.
func (s *supervisor) ask(ctx context.Context, question protocol.Question) ([]byte, error) {
	first := s.enter()
	defer s.leave()
	if first == nil {
		return nil, errClosed
	}
	answer, err := first.ask(ctx, question)
	if errors.Is(err, protocol.ErrEnded) && first.next != nil {
		return first.next.ask(ctx, question)
	}
	return answer, err
}

func (a *attempt) ask(ctx context.Context, question protocol.Question) ([]byte, error) {
	select {
	case <-a.settled:
	case <-ctx.Done():
		return nil, fmt.Errorf("%s did not start in time: %w", protocol.Program, ctx.Err())
	}
	if a.err != nil {
		return nil, a.err
	}
	return a.client.Ask(ctx, question)
}

func (s *supervisor) enter() *attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.askers++
	s.adjust(true)
	return s.current
}

func (s *supervisor) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.askers--
	s.adjust(!s.isUnneeded)
}

func (s *supervisor) need(isNeeded bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isUnneeded = !isNeeded
	s.adjust(isNeeded)
}

func (s *supervisor) close() {
	s.mu.Lock()
	s.isClosed = true
	s.adjust(false)
	s.mu.Unlock()
	s.running.Wait()
}

func (s *supervisor) adjust(isNeeded bool) {
	switch isWanted := !s.isClosed && (isNeeded || s.askers > 0); {
	case isWanted && s.stop == nil:
		ctx, stop := context.WithCancel(context.Background())
		first := newAttempt()
		s.stop, s.current = stop, first
		s.config.Running(true)
		s.running.Go(func() { s.keepRunning(ctx, first) })
	case !isWanted && s.stop != nil:
		s.stop()
		s.stop, s.current = nil, nil
		s.config.Running(false)
	}
}

func (s *supervisor) keepRunning(ctx context.Context, now *attempt) {
	// A verifier that has lasted so long is not failing over and over.
	const steady = 10 * time.Second
	var backoff loop.Backoff
	for logged := ""; ctx.Err() == nil; backoff.Wait(ctx) {
		began := time.Now()
		running, err := startProcess(ctx, s.config)
		if err != nil {
			if err.Error() != logged && ctx.Err() == nil {
				s.config.Log.Error("every rule about images ends in an error", "error", err)
			}
			logged, now.err = err.Error(), err
			close(now.settled)
			// Questions get this error at once, until a start succeeds.
			s.publish(ctx, now)
			now = newAttempt()
			continue
		}
		now.client, now.next = running.client, newAttempt()
		close(now.settled)
		s.publish(ctx, now)
		err = running.wait(ctx)
		logged, now = "", now.next
		s.publish(ctx, now)
		if ctx.Err() == nil {
			s.config.Log.Warn(protocol.Program+" ended, and is started again", "error", err)
			s.config.Count(Restarted)
		}
		if time.Since(began) > steady {
			backoff.Reset()
		}
	}
	now.err = errClosed
	close(now.settled)
}

func (s *supervisor) publish(ctx context.Context, now *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		s.current = now
	}
}
