package work

import (
	"context"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/serving/inflight"
)

const (
	sharedBytes, overdraftBytes = 16 << 20, 64 << 20
	// triggerWeight is about how many times its length a trigger takes, as text and parsed.
	triggerWeight = 4
	// longStint is many times what an ordinary evaluation takes.
	longStint = 2 * time.Millisecond
)

// Limits are the memory and the processors that all background evaluations share.
type Limits struct {
	memory *inflight.Pool
	// An evaluation begins in quick, and moves to slow once it turns out to be long.
	// One step can take a second, and an ordinary evaluation must not wait for that.
	quick, slow *fair.Queue
}

// NewLimits lets so many quick evaluations compute at once, and as many slow ones.
// A processor rests after any long use for as long again, so together they keep about so many busy.
func NewLimits(processors int) *Limits {
	return &Limits{inflight.NewPool(sharedBytes, overdraftBytes), fair.NewQueue(processors), fair.NewQueue(processors)}
}

// account is what the work on one trigger holds of the [Limits]. It is that work's [engine.Limiter].
// It gives its processor up before it waits for anything else, which may be waiting for a processor.
type account struct {
	limits *Limits
	tenant string
	loan   inflight.Loan
	// triggerBytes and resultBytes stay charged from one evaluation to the next.
	triggerBytes, resultBytes int

	processors   *fair.Queue // one of the two queues of limits
	hasProcessor bool
	// busySince is when it got the processor, or last rested.
	busySince time.Time
}

type accountKey struct{}

func accountOf(ctx context.Context) *account {
	a, _ := ctx.Value(accountKey{}).(*account)
	return a
}

// Hold waits for the memory for a trigger. That, and the results of each [Env.Evaluate] under the
// new context, are charged to the tenant of ctx until release, which is to be called even after an error.
func (l *Limits) Hold(ctx context.Context, trigger []byte) (_ context.Context, release func(), _ error) {
	a := &account{limits: l, tenant: fair.TenantOf(ctx), triggerBytes: triggerWeight * len(trigger)}
	a.loan = inflight.Loan{Pool: l.memory, Tenant: func() string { return a.tenant }}
	err := a.Reserve(ctx, a.triggerBytes)
	a.loan.Trim()
	return context.WithValue(ctx, accountKey{}, a), a.loan.Release, err
}

// Charge waits for the memory for one more request under [Limits.Hold], which is kept for one evaluation.
func Charge(ctx context.Context, review []byte) error {
	return accountOf(ctx).Reserve(ctx, triggerWeight*len(review))
}

// ForgetResults says that the results so far under [Limits.Hold] will be gone by the end of the next evaluation.
func ForgetResults(ctx context.Context) { accountOf(ctx).resultBytes = 0 }

// Reserve implements [engine.Limiter].
func (a *account) Reserve(ctx context.Context, bytes int) error {
	isTaken, err := a.loan.TryTake(bytes)
	if isTaken || err != nil {
		return err
	}
	if err := a.aside(ctx, a.loan.Wait); err != nil {
		return err
	}
	_, err = a.loan.TryTake(bytes)
	return err
}

// Yield implements [engine.Limiter]. A long evaluation rests for as long as it works, and leaves that time to admission.
func (a *account) Yield(ctx context.Context) error {
	if a.processors != a.limits.slow {
		a.leave()
		a.enter(ctx, a.limits.slow)
		return ctx.Err()
	}
	if !a.hasProcessor || !loop.Sleep(ctx, time.Since(a.busySince)) {
		return ctx.Err()
	}
	err := a.processors.GiveWay(ctx, a.tenant)
	a.hasProcessor, a.busySince = err == nil, time.Now()
	return err
}

// enter waits for a processor. If ctx ends first, the evaluation finds that out by itself.
func (a *account) enter(ctx context.Context, processors *fair.Queue) {
	err := processors.Enter(ctx, a.tenant)
	a.processors, a.hasProcessor, a.busySince = processors, err == nil, time.Now()
}

func (a *account) leave() {
	if !a.hasProcessor {
		return
	}
	a.hasProcessor = false
	if stint := time.Since(a.busySince); stint > longStint {
		time.AfterFunc(stint, a.processors.Leave)
	} else {
		a.processors.Leave()
	}
}

// aside waits for something without a processor.
func (a *account) aside(ctx context.Context, wait func(context.Context) error) error {
	if a.hasProcessor {
		a.leave()
		defer a.enter(ctx, a.processors)
	}
	return wait(ctx)
}

// copyOut charges for an evaluation's results, in place of what it needed on the way.
func (a *account) copyOut(ctx context.Context, result *engine.Result) ([]engine.RuleResult, error) {
	rules := result.Rules()
	size := sizeOf(rules)
	isTaken, err := a.loan.TryTake(size)
	if !isTaken && err == nil {
		// Generated objects become text only in the copy, which must not be in hand while it waits.
		if err := a.aside(ctx, a.loan.Wait); err != nil {
			return nil, err
		}
		rules = result.Rules()
	}
	a.resultBytes += size
	a.loan.Clear()
	defer a.loan.Trim()
	return rules, a.Reserve(ctx, a.triggerBytes+a.resultBytes)
}

func sizeOf(rules []engine.RuleResult) (bytes int) {
	for i := range rules {
		bytes += len(rules[i].Message) + len(rules[i].Target) + len(rules[i].PatchedTarget)
		for _, object := range rules[i].Generated {
			bytes += len(object)
		}
	}
	return bytes
}

// LimitedHost charges its answers to the evaluation that asks. It stands below
// any [FailureRecorder], so that an answer without room counts as a failure.
type LimitedHost struct{ Host engine.Host }

// Lookup implements [engine.Host].
func (h LimitedHost) Lookup(ctx context.Context, query engine.Query) (answer engine.Data, err error) {
	a := accountOf(ctx)
	if a == nil {
		return h.Host.Lookup(ctx, query)
	}
	err = a.aside(ctx, func(ctx context.Context) (err error) {
		answer, err = a.loan.Lookup(ctx, h.Host, query)
		return err
	})
	return answer, err
}
