package inflight

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
)

// freeAnswerBytes is what a loan may hold of look-ups' answers without asking. Nearly all hold less.
const freeAnswerBytes = 64 << 10

// Pool lends bytes, of which each tenant has a share.
//
// A loan that outgrows its tenant's share waits for the overdraft, which tenants take
// in turns. The loan that has it never waits, so loans cannot wait on each other for ever.
type Pool struct {
	overdraft     *fair.Queue
	overdraftSize int

	mu        sync.Mutex
	shares    fair.Shares
	overdrawn int
	// answers are charged once, however many loans hold them.
	answers map[engine.Data]*charge
}

type charge struct {
	answer      engine.Data // zero for other bytes
	tenant      string
	bytes       int
	isOverdrawn bool
	holders     int
}

// NewPool returns a pool that never lends more than its two sizes together.
func NewPool(sharedSize, overdraftSize int) *Pool {
	return &Pool{overdraft: fair.NewQueue(1), overdraftSize: overdraftSize, shares: fair.Shares{Limit: sharedSize}, answers: map[engine.Data]*charge{}}
}

// Loan is what one piece of work holds of a [Pool]. It can be used again after Release.
type Loan struct {
	Pool *Pool
	// Tenant is called only when there is something to charge.
	Tenant func() string
	// IsAwaited lets the loan overdraw out of turn. It is for work that the holder of the overdraft may be waiting for.
	IsAwaited bool

	hasOverdraft bool
	freeBytes    int
	charges      []*charge
}

// TryTake charges bytes if that need not wait. If it need, call Wait first.
func (l *Loan) TryTake(bytes int) (isTaken bool, _ error) { return l.try(engine.Data{}, bytes) }

// Wait waits for the overdraft. After it, TryTake takes or gives an error.
func (l *Loan) Wait(ctx context.Context) error {
	if err := l.Pool.overdraft.Enter(ctx, l.Tenant()); err != nil {
		return fmt.Errorf("waiting for memory: %w", err)
	}
	l.hasOverdraft = true
	return nil
}

func (l *Loan) try(answer engine.Data, bytes int) (isTaken bool, _ error) {
	p, tenant := l.Pool, l.Tenant()
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.answers[answer]; known != nil {
		if !slices.Contains(l.charges, known) {
			known.holders++
			l.charges = append(l.charges, known)
		}
		return true, nil
	}
	fits := p.shares.Fits(tenant, bytes)
	if !fits && !l.hasOverdraft {
		l.hasOverdraft = p.overdraft.TryEnter()
	}
	switch {
	case fits:
		p.shares.Add(tenant, bytes)
	case !l.hasOverdraft && !l.IsAwaited:
		return false, nil
	case p.overdrawn+bytes > p.overdraftSize:
		return false, fmt.Errorf("it needs more memory than its namespace's share and the %d MiB beyond that", p.overdraftSize>>20)
	default:
		p.overdrawn += bytes
	}
	added := &charge{answer: answer, tenant: tenant, bytes: bytes, isOverdrawn: !fits, holders: 1}
	l.charges = append(l.charges, added)
	if answer != (engine.Data{}) {
		p.answers[answer] = added
	}
	return true, nil
}

// Lookup asks a host, and charges for the answer. To wait with an answer in hand would bound nothing,
// so one that does not fit is dropped, and asked for again when there is room.
func (l *Loan) Lookup(ctx context.Context, host engine.Host, query engine.Query) (engine.Data, error) {
	switch query.Type {
	case engine.QueryAPICall, engine.QueryService, engine.QueryImages:
		ctx = fair.WithTenant(ctx, l.Tenant())
	case engine.QueryConfigMap, engine.QueryResources:
	default: // The answer is small, or is in a cache with a bound of its own.
		return host.Lookup(ctx, query)
	}
	for isFirst := true; ; isFirst = false {
		answer, err := host.Lookup(ctx, query)
		if err != nil || l.freeBytes+answer.Size() <= freeAnswerBytes {
			l.freeBytes += answer.Size()
			return answer, err
		}
		isTaken, err := l.try(answer, answer.Size())
		switch {
		case isTaken:
			return answer, nil
		case err != nil:
			return engine.Data{}, err
		case query.Method != "" && query.Method != http.MethodGet:
			return engine.Data{}, fmt.Errorf("other look-ups hold the memory that the answer needs, and a %s is not sent twice", query.Method)
		}
		waiting, cancel := loop.LeavingTime(ctx)
		err = l.Wait(waiting)
		cancel()
		if err != nil {
			return engine.Data{}, err
		}
		if isFirst { // Those who waited for the same answer can then share one call again.
			l.leaveOverdraft()
		}
	}
}

// Clear gives the bytes back, but keeps the overdraft for what is taken next.
func (l *Loan) Clear() {
	l.freeBytes = 0
	if l.charges == nil {
		return
	}
	p := l.Pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, held := range l.charges {
		held.holders--
		if held.holders > 0 {
			continue
		}
		delete(p.answers, held.answer)
		if held.isOverdrawn {
			p.overdrawn -= held.bytes
		} else {
			p.shares.Add(held.tenant, -held.bytes)
		}
	}
	l.charges = nil
}

// Trim gives the overdraft up if nothing is charged to it.
func (l *Loan) Trim() {
	if !slices.ContainsFunc(l.charges, func(c *charge) bool { return c.isOverdrawn }) {
		l.leaveOverdraft()
	}
}

// Release gives everything back.
func (l *Loan) Release() {
	l.Clear()
	l.leaveOverdraft()
}

func (l *Loan) leaveOverdraft() {
	if l.hasOverdraft {
		l.hasOverdraft = false
		l.Pool.overdraft.Leave()
	}
}
