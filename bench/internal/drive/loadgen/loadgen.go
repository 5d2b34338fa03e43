// Package loadgen sends AdmissionReviews to a webhook on loopback, over HTTP/1.1
// connections that are kept alive, and checks every reply.
package loadgen

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/loopback"
	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

const (
	maxRequests = 10_000_000 // Every latency is kept.
	maxClients  = 1024
)

// Target is a webhook and what to send it.
type Target struct {
	URL string
	TLS *tls.Config
	// AllowRemote lets the URL be off loopback.
	AllowRemote bool
	// PID is the server's process, or 0 to leave its CPU time unmeasured.
	PID int
	// HelperPID is a process that works for the server, and whose CPU time counts too, or 0.
	HelperPID int
	Reviews   []workload.Review
	Want      workload.Decision
	// Clients is the number of connections. Each has one request in flight at most.
	Clients int
}

// Plan is the size and pace of one run.
type Plan struct {
	Requests int
	// Timeout fails a run that has not finished, since the latencies of a part of
	// it would leave out the slowest requests.
	Timeout time.Duration
	// Rate is the number of requests that fall due each second. If it is 0 the
	// loop is closed: each client sends as soon as it has its last reply.
	Rate float64
}

// Report is the outcome of a run in which every reply was right.
type Report struct {
	Requests int
	Elapsed  time.Duration
	// Latency runs to the last byte of the reply. At a fixed rate it runs from
	// when the request was due, so a stall counts against every request that it
	// held back. In a closed loop it runs from the send, and hides such waits.
	Latency stats.Durations
	// ServerCPU is the time that the server used, or 0 without [Target.PID].
	ServerCPU time.Duration
}

// Rate returns the replies for each second.
func (r Report) Rate() float64 { return float64(r.Requests) / r.Elapsed.Seconds() }

// CPUPerReview returns the server's CPU time for each review.
func (r Report) CPUPerReview() time.Duration { return r.ServerCPU / time.Duration(r.Requests) }

// Generator keeps its connections from one run to the next, so that a first run
// can take the handshakes out of the others.
type Generator struct {
	target  Target
	clients []*client
}

// New returns a generator that has not connected yet.
func New(target Target) (*Generator, error) {
	address, err := url.Parse(target.URL)
	switch {
	case err != nil:
		return nil, err
	case address.Scheme != "https" && address.Scheme != "http":
		return nil, fmt.Errorf("%q is not an https or http URL", target.URL)
	case len(target.Reviews) == 0:
		return nil, errors.New("there is no review to send")
	case target.Clients < 1 || target.Clients > maxClients:
		return nil, fmt.Errorf("the number of clients must be from 1 to %d, not %d", maxClients, target.Clients)
	}
	if err := loopback.Check(address.Hostname()); err != nil && !target.AllowRemote {
		return nil, fmt.Errorf("%w; --allow-remote sends it the load all the same", err)
	}
	g := &Generator{target: target}
	for range target.Clients {
		g.clients = append(g.clients, newClient(&g.target))
	}
	return g, nil
}

// Send runs one plan over new connections, for the sake of its checks alone.
func Send(ctx context.Context, target Target, plan Plan) error {
	generator, err := New(target)
	if err != nil {
		return err
	}
	defer generator.Close()
	_, err = generator.Run(ctx, plan)
	return err
}

// Close closes the connections.
func (g *Generator) Close() {
	for _, c := range g.clients {
		c.transport.CloseIdleConnections()
	}
}

func (p Plan) check() error {
	switch {
	case p.Requests < 1 || p.Requests > maxRequests:
		return fmt.Errorf("the number of requests must be from 1 to %d, not %d", maxRequests, p.Requests)
	case p.Timeout <= 0:
		return fmt.Errorf("the timeout must be positive, not %s", p.Timeout)
	case p.Rate == 0:
		return nil
	case !(p.Rate > 0): // NaN too
		return fmt.Errorf("the rate must be 0 or more, not %g", p.Rate)
	case float64(p.Requests)/p.Rate > p.Timeout.Seconds():
		return fmt.Errorf("%d requests at %g a second do not fit in the timeout of %s", p.Requests, p.Rate, p.Timeout)
	}
	return nil
}

// Run sends the plan's requests. It stops at the first failure or wrong reply.
func (g *Generator) Run(ctx context.Context, plan Plan) (Report, error) {
	if err := plan.check(); err != nil {
		return Report{}, err
	}
	ctx, release := context.WithTimeoutCause(ctx, plan.Timeout,
		fmt.Errorf("%d requests did not finish in %s", plan.Requests, plan.Timeout))
	defer release()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	cpuBefore, err := g.serverCPU()
	if err != nil {
		return Report{}, err
	}
	r := run{rate: plan.Rate, latencies: make([]time.Duration, plan.Requests), start: time.Now()}
	var clients sync.WaitGroup
	for _, c := range g.clients {
		clients.Go(func() {
			if err := r.drive(ctx, c); err != nil {
				fail(err)
			}
		})
	}
	clients.Wait()
	elapsed := time.Since(r.start)
	if err := context.Cause(ctx); err != nil {
		return Report{}, err
	}
	cpuAfter, err := g.serverCPU()
	if err != nil {
		return Report{}, err
	}
	return Report{plan.Requests, elapsed, stats.NewDurations(r.latencies), cpuAfter - cpuBefore}, nil
}

func (g *Generator) serverCPU() (time.Duration, error) {
	var total time.Duration
	for _, pid := range []int{g.target.PID, g.target.HelperPID} {
		if pid == 0 {
			continue
		}
		used, err := proc.CPU(pid)
		if err != nil {
			return 0, err
		}
		total += used
	}
	return total, nil
}

// run is the state that the clients of one run share.
type run struct {
	rate      float64
	start     time.Time
	claimed   atomic.Int64
	latencies []time.Duration
}

// drive has one client claim and send requests until none is left.
func (r *run) drive(ctx context.Context, c *client) error {
	alarm, err := newAlarm(ctx)
	if err != nil {
		return err
	}
	defer alarm.close()
	for {
		i := int(r.claimed.Add(1)) - 1
		if i >= len(r.latencies) {
			return nil
		}
		due := time.Now()
		if r.rate > 0 {
			due = r.start.Add(time.Duration(float64(i) / r.rate * float64(time.Second)))
			if err := alarm.waitUntil(due); err != nil {
				return err
			}
		}
		answered, err := c.exchange(ctx, i)
		if err != nil {
			return err
		}
		r.latencies[i] = answered.Sub(due)
	}
}
