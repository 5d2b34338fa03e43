package server

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/deadline"
	"github.com/stile-policy/stile/webhook/internal/serving/inflight"
	"github.com/stile-policy/stile/webhook/internal/serving/link"
)

// net/http works out the Content-Length of a reply this short without allocating.
const shortReplyBytes = 1 << 10

var contentTypeJSON = []string{"application/json"}

// review answers one review. path has no secret, so it may be logged.
func (s *Server) review(w http.ResponseWriter, r *http.Request, route route, path string) {
	if s.config.OnReview != nil {
		s.config.OnReview()
	}
	x := s.exchanges.Get().(*exchange)
	defer func() {
		// After a panic x is in no known state, and is left to the collector.
		if cause := recover(); cause != nil {
			x.release()
			s.config.Log.Error("a request panicked", "path", path, "panic", cause, "stack", string(debug.Stack()))
			http.Error(w, "internal error: see Stile's log", http.StatusInternalServerError)
			return
		}
		s.recycle(x)
	}()

	status, err := s.decide(w, r, route, x)
	if err != nil {
		s.refusals.warn("a review was refused", func() []any { return []any{"status", status, "error", err} })
		for _, observer := range s.config.Observers {
			observer.Refused(status)
		}
		http.Error(w, err.Error(), status)
		return
	}
	header := w.Header()
	header["Content-Type"], header["Date"] = contentTypeJSON, nil // Nothing reads the date.
	if len(x.reply) > shortReplyBytes {
		header.Set("Content-Length", strconv.Itoa(len(x.reply)))
	}
	_, _ = w.Write(x.reply) // it fails only if nobody is left to tell
}

// decide fills x.reply, or returns the status and the reason of a refusal.
func (s *Server) decide(w http.ResponseWriter, r *http.Request, route route, x *exchange) (int, error) {
	allowance, err := timeAllowed(r.URL.RawQuery)
	if err != nil {
		return http.StatusBadRequest, err
	}
	start := time.Now()
	end := start.Add(allowance)
	ctx := deadline.New(r.Context(), end)
	_ = http.NewResponseController(w).SetReadDeadline(end) // failing that, ReadTimeout holds

	x.body, err = s.gate.Read(ctx, &x.reservation, x.body, inflight.Body{Reader: r.Body, Length: r.ContentLength, Limit: s.config.MaxBodyBytes})
	if err != nil {
		w.Header().Set("Connection", "close") // or net/http would wait for the rest of the body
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
		w.Header().Set("Retry-After", "1") // the API server then tries again, within its deadline
		return http.StatusServiceUnavailable, errors.New(notLoaded)
	}
	if route.marks {
		x.reply = s.appendMark(x, book.Exemptions)
		return http.StatusOK, nil
	}
	book.Options.IgnoresErrors = s.config.FailsOpen
	outcome := book.judge(ctx, route, x)
	x.leaveQueue()
	unrecorded := s.record(ctx, x, route, outcome)
	if unrecorded != nil && !unrecorded.FailsOpen {
		outcome = Denied
	}
	s.observe(x, route, outcome, start)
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
		_ = http.NewResponseController(w).SetWriteDeadline(end.Add(timeoutMargin + link.WriteSlack)) // failing that, WriteTimeout holds
	}
	return http.StatusOK, nil
}

func (s *Server) observe(x *exchange, route route, outcome Outcome, start time.Time) {
	hasErrors := x.result.Count(engine.StatusError) > 0
	if hasErrors {
		s.logRuleError(x)
	}
	const heavyRules = 200
	if s.config.OnHeavyReview != nil && x.result.Count(engine.StatusPass)+x.result.Count(engine.StatusFail) > heavyRules {
		s.config.OnHeavyReview()
	}
	if s.config.Observers == nil {
		return
	}
	decision := Decision{
		Phase: route.phase, Outcome: outcome, HasFailures: hasErrors || x.result.Count(engine.StatusFail) > 0,
		Took: time.Since(start), Review: x.body, Request: &x.request, Result: &x.result, rules: &x.rules,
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
