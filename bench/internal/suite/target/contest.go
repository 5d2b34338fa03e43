package target

import (
	"context"
	"fmt"

	"github.com/stile-policy/stile/bench/internal/drive/loadgen"
	"github.com/stile-policy/stile/bench/internal/drive/server"
	"github.com/stile-policy/stile/bench/internal/figures/measure"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

var serversMethod = fmt.Sprintf("separate processes, one certificate, %d clients, HTTP/1.1 over TLS, kept alive", clients)

// warmUp connects to a server, and sends it one round that is not measured.
// The connections end with the server.
func (s *Suite) warmUp(ctx context.Context, to *server.Server, w workload.Workload) (*loadgen.Generator, error) {
	return s.warmUpTarget(ctx, s.traffic(to, w))
}

func (s *Suite) warmUpTarget(ctx context.Context, target loadgen.Target) (*loadgen.Generator, error) {
	generator, err := loadgen.New(target)
	if err != nil {
		return nil, err
	}
	if _, err := generator.Run(ctx, s.plan()); err != nil {
		return nil, fmt.Errorf("warming up: %w", err)
	}
	return generator, nil
}

// contest is servers that take turns. Rows that compare different pairs of them share its rounds.
type contest struct {
	suite      *Suite
	generators []*loadgen.Generator
	plan       loadgen.Plan
	figure     func(loadgen.Report) float64
	// attempts are indexed by attempt, by generator and by round.
	attempts [][][]loadgen.Report
}

// ratio compares the figures of two generators, given by index.
func (c *contest) ratio(ctx context.Context, name string, subject, yardstick int, limit float64) (Row, error) {
	attempt := 0
	return c.suite.confirm(func() (Row, error) {
		if attempt == len(c.attempts) {
			rounds, err := measure.TakeTurns(c.suite.Effort.Rounds, c.generators, func(g *loadgen.Generator) (loadgen.Report, error) {
				return g.Run(ctx, c.plan)
			})
			if err != nil {
				return Row{}, err
			}
			c.attempts = append(c.attempts, rounds)
		}
		rounds := c.attempts[attempt]
		attempt++
		return ratioRow(name, stats.Each(rounds[subject], c.figure), stats.Each(rounds[yardstick], c.figure), limit), nil
	})
}
