package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/loadgen"
	"github.com/stile-policy/stile/bench/internal/drive/server"
	"github.com/stile-policy/stile/bench/internal/figures/measure"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const (
	maxOverBase = 1.02
	// A process keeps its luck in hash seeds and memory, so the figure is over several.
	versusStarts = 9
	// Turns are short, so that the two of a round meet the machine in the same state.
	versusRounds, versusReviews = 40, 256
)

// starter starts one side's server afresh, and says where its reviews go.
type starter func(context.Context) (to loadgen.Target, stop func(), _ error)

// Versus returns a group that measures the server's CPU time for a PSS review over that of another
// build of stile: with the policies in files, and with each on a control plane of its own.
func Versus(base string) Group {
	return Group{Name: "versus", Measure: func(s *Suite, ctx context.Context) (target.Table, error) { return s.versus(ctx, base) }}
}

func (s *Suite) versus(ctx context.Context, base string) (target.Table, error) {
	table := target.Table{
		Title: "The server's CPU time for each review, over the base's",
		Method: []string{fmt.Sprintf("the median of %d starts; each is the median of %d interleaved rounds of %d reviews",
			s.scaled(versusStarts), versusRounds, versusReviews)},
	}
	w, err := s.Sources.PSS(workload.TypicalPod, workload.Allowed)
	if err != nil {
		return table, err
	}
	compare := func(name string, sides ...starter) error {
		row, err := s.compareCPU(ctx, name, [2]starter(sides))
		if err == nil {
			table.Rows = append(table.Rows, row)
		}
		return err
	}
	dir := filepath.Join(s.Scratch, "pss")
	certificate, err := server.NewCertificate(s.Scratch)
	if err := errors.Join(err, w.Policies.Write(dir)); err != nil {
		return table, err
	}
	if err := compare("policies in files", fromFiles(s.Stile, dir, certificate), fromFiles(base, dir, certificate)); err != nil {
		return table, err
	}
	other := *s
	other.Stile = base
	err = s.inCluster(ctx, w.Policies, func(tree starter) error {
		return other.inCluster(ctx, w.Policies, func(base starter) error { return compare("in a cluster", tree, base) })
	})
	return table, err
}

func fromFiles(program, dir string, certificate server.Certificate) starter {
	return func(ctx context.Context) (loadgen.Target, func(), error) {
		started, err := server.Start(ctx, certificate, program, "serve", "--policies", dir)
		if err != nil {
			return loadgen.Target{}, nil, err
		}
		return loadgen.Target{URL: started.URL + "/validate", TLS: certificate.Client, PID: started.PID}, started.Stop, nil
	}
}

func (s *Suite) inCluster(ctx context.Context, policies workload.Policies, use func(starter) error) error {
	return s.WithStile(ctx, []string{"--shutdown-delay", "0s"}, func(p *Plane, stile *Stile) error {
		if err := p.createClusterPolicies(ctx, policies); err != nil {
			return err
		}
		return use(func(ctx context.Context) (loadgen.Target, func(), error) {
			if err := stile.Restart(ctx); err != nil {
				return loadgen.Target{}, nil, err
			}
			to, err := p.webhookForPods(ctx)
			to.PID = stile.PID()
			return to, func() {}, err
		})
	})
}

// webhookForPods returns where the API server sends Pods to be validated.
func (c *Client) webhookForPods(ctx context.Context) (loadgen.Target, error) {
	type rule struct{ Resources []string }
	var list struct {
		Items []struct {
			Webhooks []struct {
				Rules        []rule
				ClientConfig struct {
					URL      string
					CABundle []byte
				}
			}
		}
	}
	err := c.Do(ctx, http.MethodGet, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", nil, &list)
	for _, configuration := range list.Items {
		for _, webhook := range configuration.Webhooks {
			if slices.ContainsFunc(webhook.Rules, func(r rule) bool { return slices.Contains(r.Resources, "pods") }) {
				roots := x509.NewCertPool()
				roots.AppendCertsFromPEM(webhook.ClientConfig.CABundle)
				return loadgen.Target{URL: webhook.ClientConfig.URL, TLS: &tls.Config{RootCAs: roots}}, err
			}
		}
	}
	return loadgen.Target{}, errors.Join(err, errors.New("no webhook is registered for Pods"))
}

func (s *Suite) compareCPU(ctx context.Context, name string, sides [2]starter) (target.Row, error) {
	var ratios, treeNanos, baseNanos []float64
	for range s.scaled(versusStarts) {
		nanos, err := s.takeTurns(ctx, sides)
		if err != nil {
			return target.Row{}, fmt.Errorf("%s: %w", name, err)
		}
		ratios = append(ratios, stats.MedianRatio(nanos[0], nanos[1]))
		treeNanos, baseNanos = append(treeNanos, nanos[0]...), append(baseNanos, nanos[1]...)
	}
	detail := fmt.Sprintf("%.3f, and the starts from %.3f to %.3f; %.1f µs against %.1f µs",
		stats.Median(ratios), slices.Min(ratios), slices.Max(ratios), stats.Median(treeNanos)/1e3, stats.Median(baseNanos)/1e3)
	return target.AtMost(name, stats.Median(ratios), "x", maxOverBase, detail), nil
}

// takeTurns starts both servers, and returns each one's CPU time for a review in each round.
func (s *Suite) takeTurns(ctx context.Context, sides [2]starter) ([][]float64, error) {
	allowed, allowedErr := s.Sources.PSS(workload.TypicalPod, workload.Allowed)
	denied, deniedErr := s.Sources.PSS(workload.TypicalPod, workload.Denied)
	if err := errors.Join(allowedErr, deniedErr); err != nil {
		return nil, err
	}
	warmUp := loadgen.Plan{Requests: 4 * versusReviews, Timeout: time.Minute}
	var generators []*loadgen.Generator
	for _, start := range sides {
		to, stop, err := start(ctx)
		if err != nil {
			return nil, err
		}
		defer stop()
		to.URL += "?timeout=10s" // An API server sends its timeout, and Stile pays to honour it.
		to.Clients, to.Reviews, to.Want = rateClients, denied.Reviews, denied.Want
		if err := loadgen.Send(ctx, to, warmUp); err != nil {
			return nil, fmt.Errorf("checking that the policies are enforced: %w", err)
		}
		to.Reviews, to.Want = allowed.Reviews, allowed.Want
		generator, err := loadgen.New(to)
		if err != nil {
			return nil, err
		}
		defer generator.Close()
		if _, err := generator.Run(ctx, warmUp); err != nil {
			return nil, fmt.Errorf("warming up: %w", err)
		}
		generators = append(generators, generator)
	}
	return measure.TakeTurns(versusRounds, generators, func(generator *loadgen.Generator) (float64, error) {
		report, err := generator.Run(ctx, loadgen.Plan{Requests: versusReviews, Timeout: time.Minute})
		if err != nil {
			return 0, err
		}
		return float64(report.CPUPerReview()), nil
	})
}
