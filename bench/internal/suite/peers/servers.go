package peers

import (
	"context"
	"crypto/tls"
	_ "embed"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/loadgen"
	"github.com/stile-policy/stile/bench/internal/drive/loopback"
	"github.com/stile-policy/stile/bench/internal/drive/server"
	"github.com/stile-policy/stile/bench/internal/figures/measure"
	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

const (
	clients     = 4
	warmUp      = 512
	turnTimeout = time.Minute
)

//go:embed pss.rego
var rego []byte

// Webhook is a running server that enforces the Pod Security Standards.
type Webhook struct {
	Name string
	URL  string
	// TLS is nil to trust the system's authorities.
	TLS *tls.Config
	// PID is 0 to leave CPU and memory unmeasured.
	PID int
}

// contender is a webhook that has passed its checks and is warm.
type contender struct {
	Webhook
	generator *loadgen.Generator
	// rate is the last top rate seen, by which the next turn is sized.
	rate float64
}

// serverResult is what one webhook measured. Without its process, cpu is nil.
type serverResult struct {
	name          string
	topRate       float64
	closed, fixed stats.Durations
	cpu           []float64 // microseconds for each review, in each round
	resident      float64   // MiB
}

func (c *Comparison) measureServers(ctx context.Context, r *Results) error {
	own, stop, err := c.startServers(ctx)
	defer stop()
	if err != nil {
		return err
	}
	var contenders []*contender
	for _, webhook := range slices.Concat(own, c.Webhooks) {
		generator, err := loadgen.New(c.traffic(webhook, c.allowed))
		if err != nil {
			return fmt.Errorf("%s: %w", webhook.Name, err)
		}
		defer generator.Close()
		contenders = append(contenders, &contender{Webhook: webhook, generator: generator})
	}
	for _, s := range contenders {
		if s.Name != floorName { // The floor allows everything.
			if err := c.check(ctx, s.Webhook, c.denied); err != nil {
				return fmt.Errorf("%s, on Pods that break the Pod Security Standards: %w", s.Name, err)
			}
		}
		if _, err := s.run(ctx, warmUp, 0); err != nil {
			return err
		}
	}
	return c.race(ctx, contenders, r)
}

// race takes the closed loop first, which tells what fixed rate all can keep up.
func (c *Comparison) race(ctx context.Context, contenders []*contender, r *Results) error {
	closed, err := measure.TakeTurns(c.Effort.Rounds, contenders, func(s *contender) (loadgen.Report, error) {
		return s.run(ctx, s.rate*c.Effort.Closed.Seconds(), 0)
	})
	if err != nil {
		return err
	}
	topRates := stats.Each(closed, func(rounds []loadgen.Report) float64 { return stats.Median(stats.Each(rounds, loadgen.Report.Rate)) })
	if r.fixedRate = c.Rate; c.Rate == 0 {
		r.fixedRate = math.Ceil(slices.Min(topRates) / 2)
	}
	fixed, err := measure.TakeTurns(c.Effort.Rounds, contenders, func(s *contender) (loadgen.Report, error) {
		return s.run(ctx, r.fixedRate*c.Effort.Fixed.Seconds(), r.fixedRate)
	})
	if err != nil {
		return err
	}
	for i, s := range contenders {
		result := serverResult{name: s.Name, topRate: topRates[i], closed: pool(closed[i]), fixed: pool(fixed[i])}
		if s.PID != 0 {
			memory, err := proc.ReadMemory(s.PID)
			if err != nil {
				return fmt.Errorf("%s: %w", s.Name, err)
			}
			result.resident = memory.Resident
			result.cpu = stats.Each(closed[i], func(round loadgen.Report) float64 { return micros(round.CPUPerReview()) })
		}
		r.servers = append(r.servers, result)
	}
	return nil
}

func pool(rounds []loadgen.Report) stats.Durations {
	return stats.Pool(stats.Each(rounds, func(round loadgen.Report) stats.Durations { return round.Latency }))
}

func (s *contender) run(ctx context.Context, requests, rate float64) (loadgen.Report, error) {
	report, err := s.generator.Run(ctx, loadgen.Plan{Requests: max(int(requests), clients), Rate: rate, Timeout: turnTimeout})
	if err != nil {
		return report, fmt.Errorf("%s: %w", s.Name, err)
	}
	if rate == 0 {
		s.rate = report.Rate()
	}
	return report, nil
}

func (c *Comparison) traffic(to Webhook, w workload.Workload) loadgen.Target {
	return loadgen.Target{URL: to.URL, TLS: to.TLS, PID: to.PID, AllowRemote: c.AllowRemote, Reviews: w.Reviews, Want: w.Want, Clients: clients}
}

// check sends each of a workload's reviews once.
func (c *Comparison) check(ctx context.Context, to Webhook, w workload.Workload) error {
	return loadgen.Send(ctx, c.traffic(to, w), loadgen.Plan{Requests: len(w.Reviews), Timeout: turnTimeout})
}

// startServers starts the floor, Stile and the peers, in that order. stop must be
// called even after an error.
func (c *Comparison) startServers(ctx context.Context) (webhooks []Webhook, stop func(), err error) {
	var running []*server.Server
	stop = func() {
		for _, s := range running {
			s.Stop()
		}
	}
	// An API server sends its timeout, and Stile pays to honour it.
	const validate, query = string(workload.Validate), "?timeout=10s"
	for _, program := range []struct {
		name, file, path string
		args             []string
	}{
		{floorName, c.Programs.Floor, validate, nil},
		{stileName, c.Programs.Stile, validate, []string{"serve", "--policies", c.policyDir, "--metrics-listen", "127.0.0.1:0"}},
		{psaName, c.Programs.PSA, validate, nil},
		{opaName, c.Programs.OPA, "/", nil},
	} {
		var s *server.Server
		switch {
		case program.file == "":
			continue
		case program.name == opaName:
			s, err = c.startOPA(ctx)
		default:
			s, err = server.Start(ctx, c.certificate, program.file, program.args...)
		}
		if err != nil {
			return nil, stop, err
		}
		running = append(running, s)
		webhooks = append(webhooks, Webhook{program.name, s.URL + program.path + query, c.certificate.Client, s.PID})
	}
	return webhooks, stop, nil
}

func (c *Comparison) startOPA(ctx context.Context) (*server.Server, error) {
	policy := filepath.Join(c.Scratch, "pss.rego")
	if err := os.WriteFile(policy, rego, 0o600); err != nil {
		return nil, err
	}
	// OPA does not say which port it got, so it is given one that was just free.
	addresses, err := loopback.FreeAddresses(1)
	if err != nil {
		return nil, err
	}
	address := addresses[0]
	// The version check is OPA's only telemetry. Above "error" it logs every request.
	return server.StartAt(ctx, c.certificate, address, "/health", c.Programs.OPA,
		"run", "--server", "--addr", address, "--skip-version-check", "--log-level", "error",
		"--tls-cert-file", c.certificate.CertFile, "--tls-private-key-file", c.certificate.KeyFile, policy)
}
