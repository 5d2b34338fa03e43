// Package inproc runs a workload through the engine, from request bytes to
// reply bytes, without a server.
package inproc

import (
	"bytes"
	"context"
	"fmt"

	"github.com/stile-policy/stile/bench/internal/figures/measure"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/engine"
)

// Decider decides a workload's reviews in turn, as one server goroutine would.
type Decider struct {
	// Policies is the number of policies that it has loaded.
	Policies int

	evaluate func(context.Context, *engine.Request, engine.Options, *engine.Result)
	options  engine.Options
	reviews  []workload.Review
	verified [][]byte
	next     int

	request engine.Request
	result  engine.Result
	reply   []byte
}

// New compiles a workload's policies, and checks in full the decision on each
// of its reviews. That also grows the buffers to their working size.
func New(w workload.Workload) (*Decider, error) {
	set, err := Load(w.Policies)
	if err != nil {
		return nil, err
	}
	return On(set, w)
}

// On is like [New], for a set that already holds the workload's policies.
func On(set *engine.Set, w workload.Workload) (*Decider, error) {
	host, err := newHost(w)
	if err != nil {
		return nil, err
	}
	d := &Decider{Policies: set.Len(), evaluate: set.Validate, options: engine.Options{Host: host}, reviews: w.Reviews}
	if w.Phase == workload.Mutate {
		d.evaluate = set.Mutate
	}
	for _, review := range w.Reviews {
		if err := d.decide(review); err != nil {
			return nil, err
		}
		if err := d.verify(w, review); err != nil {
			return nil, err
		}
		d.verified = append(d.verified, bytes.Clone(d.reply))
	}
	return d, nil
}

// Next decides the next review. It fails unless the reply is the one that [New]
// verified: a comparison is cheap enough to stay inside a timed loop.
func (d *Decider) Next() error {
	i := d.next
	if d.next++; d.next == len(d.reviews) {
		d.next = 0
	}
	if err := d.decide(d.reviews[i]); err != nil {
		return err
	}
	if !bytes.Equal(d.reply, d.verified[i]) {
		return fmt.Errorf("review %s got %.300q, and earlier %.300q", d.reviews[i].UID, d.reply, d.verified[i])
	}
	return nil
}

// Allocations returns what one review allocates, over a whole rotation.
func (d *Decider) Allocations() (measure.Allocated, error) {
	return measure.Allocations(d.Next, len(d.reviews))
}

func (d *Decider) decide(review workload.Review) error {
	if err := d.request.ParseReview(review.Body); err != nil {
		return err
	}
	d.evaluate(context.Background(), &d.request, d.options, &d.result)
	d.reply = d.result.AppendReview(d.reply[:0])
	return nil
}

func (d *Decider) verify(w workload.Workload, review workload.Review) error {
	for _, rule := range d.result.Rules() {
		if rule.Status == engine.StatusError {
			return fmt.Errorf("rule %s of %s gave an error: %s", rule.Rule, rule.Policy.ID(), rule.Message)
		}
	}
	if err := review.Check(d.reply, w.Want); err != nil {
		return err
	}
	if passes := d.result.Count(engine.StatusPass); passes < w.MinPasses {
		return fmt.Errorf("review %s passed %d rules, and should pass at least %d", review.UID, passes, w.MinPasses)
	}
	return nil
}
