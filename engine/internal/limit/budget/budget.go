// Package budget stops an evaluation that takes too long or too much memory.
package budget

import (
	"context"
	"errors"
	"fmt"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// Limits of an evaluation. A step is about one visit to one value, and takes
// some nanoseconds.
const (
	MaxRuleSteps    = 50_000_000
	MaxRuleBytes    = 32 << 20
	MaxRequestBytes = 96 << 20

	// checkEvery is how many steps pass between looks at the clock and the arena.
	checkEvery = 4096
	// bytesPerStep converts work on text into steps.
	bytesPerStep = 16
)

// ErrExceeded is in every error of a Meter. No default or fallback in a policy
// may swallow it.
var ErrExceeded = errors.New("evaluation stopped")

// Meter counts the work of one rule. Once it has refused, it refuses until
// Start. The zero Meter has limits on steps but no deadline.
type Meter struct {
	credit     int // steps that may pass before the next check
	spent      int // steps granted so far, credit included
	ctx        context.Context
	arena      *value.Arena
	bytesStart int
	heapBytes  int // what the rule has built outside the arena
	err        error

	// Loan outlasts Start: it is for the whole evaluation.
	Loan Loan
}

// Start gives the meter a full budget, which ends early if ctx does.
func (m *Meter) Start(ctx context.Context, arena *value.Arena) {
	m.credit, m.spent, m.ctx, m.arena, m.bytesStart, m.heapBytes, m.err = checkEvery, checkEvery, ctx, arena, arena.Used(), 0, nil
}

// Spend charges steps, and reports whether the work may go on.
func (m *Meter) Spend(steps int) bool {
	m.credit -= steps
	return m.credit >= 0 || m.check(0)
}

// Scan charges for reading so many bytes of text.
func (m *Meter) Scan(bytes int) bool { return m.Spend(1 + bytes/bytesPerStep) }

// Reserve charges for so many bytes, before they are allocated.
func (m *Meter) Reserve(bytes int) bool {
	if bytes < 0 || bytes > MaxRuleBytes {
		return m.stop(errMemory)
	}
	m.credit -= 1 + bytes/bytesPerStep
	return m.credit >= 0 || m.check(bytes)
}

// Hold is Reserve for all that an expression has built outside the arena so far, of which more is new.
func (m *Meter) Hold(total, more int) bool {
	if m.heapBytes = max(m.heapBytes, total); total > MaxRuleBytes {
		return m.stop(errMemory)
	}
	return m.Reserve(more)
}

// Traverse charges for comparing, encoding or copying the whole of v.
func (m *Meter) Traverse(v value.Value) bool { return m.Reserve(value.Weight(v, MaxRuleBytes)) }

// Spent returns the steps since Start.
func (m *Meter) Spent() int { return m.spent - m.credit }

// Refund takes back the steps of an attempt whose work is done again.
func (m *Meter) Refund(steps int) { m.spent -= steps }

// Err says why the meter refused, or is nil.
func (m *Meter) Err() error { return m.err }

var (
	errSteps  = fmt.Errorf("%w: the rule takes more than %d steps", ErrExceeded, MaxRuleSteps)
	errMemory = fmt.Errorf("%w: the rule builds more than %d MiB of values", ErrExceeded, MaxRuleBytes>>20)
	errTotal  = fmt.Errorf("%w: the request's rules build more than %d MiB of values", ErrExceeded, MaxRequestBytes>>20)
)

func (m *Meter) check(coming int) bool {
	if m.err != nil {
		return m.stop(m.err)
	}
	steps := checkEvery - max(m.credit, -MaxRuleSteps) // A huge charge must not overflow.
	m.spent, m.credit = m.spent+steps, checkEvery
	switch {
	case m.spent > MaxRuleSteps:
		return m.stop(errSteps)
	case m.arena == nil:
		return true
	case m.arena.Used()+coming-m.bytesStart > MaxRuleBytes:
		return m.stop(errMemory)
	case m.arena.Used()+coming > MaxRequestBytes:
		return m.stop(errTotal)
	case m.ctx.Err() != nil:
		return m.stop(fmt.Errorf("%w: %w", ErrExceeded, m.ctx.Err()))
	}
	if err := m.Loan.cover(m.ctx, steps, m.arena.Used()+m.heapBytes+coming); err != nil {
		return m.stop(fmt.Errorf("%w: %w", ErrExceeded, err))
	}
	return true
}

func (m *Meter) stop(err error) bool {
	if m.credit = -1; m.err == nil {
		m.err = err
	}
	return false
}
