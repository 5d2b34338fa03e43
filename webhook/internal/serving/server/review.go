package server

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/inflight"
	"github.com/stile-policy/stile/webhook/internal/serving/link"
)

// review answers one review. path has no secret, so it may be logged.
func (s *Server) review(r *link.Request, route route, path string) {
	x := s.exchanges.Get().(*exchange)
	defer func() {
		// After a panic x is in no known state, and is left to the collector.
		if cause := recover(); cause != nil {
			x.release()
			s.config.Log.Error("a request panicked", "path", path, "panic", cause, "stack", string(debug.Stack()))
			r.ReplyText(http.StatusInternalServerError, "internal error: see Stile's log")
			return
		}
		s.recycle(x)
	}()

	status, err := s.decide(r, route, x)
	if err != nil {
		s.refusals.warn("a review was refused", func() []any { return []any{"status", status, "error", err} })
		for _, observer := range s.config.Observers {
			observer.Refused(status)
		}
		r.ReplyText(status, err.Error())
		return
	}
	r.Reply(http.StatusOK, "application/json", x.reply)
}

// decide fills x.reply, or returns the status and the reason of a refusal.
func (s *Server) decide(r *link.Request, route route, x *exchange) (int, error) {
	allowance, err := timeAllowed(r.RawQuery)
	if err != nil {
		return http.StatusBadRequest, err
	}
	end := r.Received.Add(allowance)
	ctx := r.SetDeadline(end)

	x.body, err = s.gate.Read(ctx, &x.reservation, x.body, inflight.Body{Reader: r, Length: r.Length, Limit: s.config.MaxBodyBytes})
	if err != nil {
		r.Closes = true
		return s.explainUnread(err)
	}
	if err := s.gate.Grow(ctx, &x.reservation, bytesToRead(x.body, route)); err != nil {
		return s.explainUnread(err)
	}
	if route.checksPolicy {
		x.reply, err = s.config.CheckPolicy(ctx, x.body)
	} else {
		err = x.request.ParseReview(x.body)
	}
	if err != nil {
		return http.StatusBadRequest, fmt.Errorf("malformed AdmissionReview: %w", err)
	}
	if route.checksPolicy {
		return http.StatusOK, nil
	}
	book := s.config.Rulebook()
	if book.Policies == nil {
		r.AddHeader("Retry-After", "1") // the API server then tries again, within its deadline
		return http.StatusServiceUnavailable, errors.New(notLoaded)
	}
	if route.marks {
		x.reply = s.appendMark(x, book.Exemptions)
		return http.StatusOK, nil
	}
	book.Options.IgnoresErrors = s.config.FailsOpen
	timeWeight := 0
	if s.config.TimeWeight != nil {
		timeWeight = s.config.TimeWeight()
	}
	outcome := book.judge(ctx, route, x, timeWeight)
	x.leaveQueue()
	unrecorded := s.record(ctx, x, route, outcome)
	if unrecorded != nil && !unrecorded.FailsOpen {
		outcome = Denied
	}
	s.observe(x, route, outcome, r.Received)
	if s.config.Shadow {
		x.reply = x.request.AppendAllowed(x.reply[:0])
	} else {
		x.reply = x.result.AppendReview(x.reply[:0])
	}
	if unrecorded != nil {
		x.reply = unrecorded.addTo(x.reply)
	}
	if x.reservation.IsLarge() {
		// A client that does not read would hold the memory long after it had given up.
		r.SetReplyDeadline(end.Add(timeoutMargin))
	}
	return http.StatusOK, nil
}

func (s *Server) observe(x *exchange, route route, outcome Outcome, start time.Time) {
	hasErrors := x.result.Count(engine.StatusError) > 0
	if hasErrors {
		s.logRuleError(x)
	}
	if s.config.Observers == nil {
		return
	}
	decision := Decision{
		Phase: route.phase, Outcome: outcome, HasFailures: hasErrors || x.result.Count(engine.StatusFail) > 0,
		Took: time.Since(start), Review: x.body, Request: &x.request, Result: &x.result, rules: &x.rules,
		Received: start, Stopwatch: &x.stopwatch,
	}
	for _, observer := range s.config.Observers {
		observer.Decided(decision)
	}
}

func (s *Server) explainUnread(err error) (int, error) {
	switch {
	case errors.Is(err, inflight.ErrTooLarge):
		return http.StatusRequestEntityTooLarge, fmt.Errorf("%w: the limit is %d bytes (--max-body-bytes)", err, s.config.MaxBodyBytes)
	case errors.Is(err, inflight.ErrBusy):
		return http.StatusServiceUnavailable, fmt.Errorf("%w (--max-in-flight-bytes)", err)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return http.StatusRequestTimeout, errors.New("the body did not arrive before the request's deadline")
	}
	return http.StatusBadRequest, fmt.Errorf("reading the body: %w", err)
}
