// Command loadgen drives an admission webhook with the PSS
// workload's Pods, checks each reply, and reports latency, CPU and memory.
package main

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/loadgen"
	"github.com/stile-policy/stile/bench/internal/drive/program"
	"github.com/stile-policy/stile/bench/internal/drive/server"
	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

type options struct {
	target   loadgen.Target
	plan     loadgen.Plan
	want     string
	caFile   string
	insecure bool
	warmUp   int
}

func main() {
	var o options
	flag.StringVar(&o.target.URL, "url", "", "the webhook's `URL`, with its path (required)")
	flag.BoolVar(&o.target.AllowRemote, "allow-remote", false, "let the URL be off loopback")
	flag.StringVar(&o.caFile, "ca", "", "a PEM `file` with the certificate to trust")
	flag.BoolVar(&o.insecure, "insecure", false, "accept any certificate")
	flag.IntVar(&o.target.PID, "pid", 0, "the webhook's process, to report its CPU and memory")
	flag.StringVar(&o.want, "want", "allowed", "the `decision` to ask for: allowed or denied (by PSS), or mutated (by the tenant policy)")
	flag.IntVar(&o.target.Clients, "clients", 4, "the number of connections")
	flag.IntVar(&o.plan.Requests, "requests", 20_000, "the number of requests to measure")
	flag.IntVar(&o.warmUp, "warm-up", 500, "the number of requests to send first, unmeasured")
	flag.Float64Var(&o.plan.Rate, "rate", 0, "requests each second; 0 is a closed loop")
	flag.DurationVar(&o.plan.Timeout, "timeout", time.Minute, "fail if the warm-up or the run takes longer")
	program.Main("loadgen", o.run)
}

func (o *options) run(ctx context.Context, sources *workload.Sources, _ string) error {
	if o.target.URL == "" {
		return errors.New("give the webhook as --url; --help lists the flags")
	}
	want := workload.Decision(o.want)
	if want != workload.Allowed && want != workload.Denied && want != workload.Mutated {
		return fmt.Errorf("--want must be allowed, denied or mutated, not %q", want)
	}
	w, err := sources.Pods(workload.TypicalPod, want)
	if err != nil {
		return err
	}
	o.target.Reviews, o.target.Want = w.Reviews, w.Want
	if o.target.TLS, err = o.clientTLS(); err != nil {
		return err
	}
	generator, err := loadgen.New(o.target)
	if err != nil {
		return err
	}
	defer generator.Close()
	if o.warmUp != 0 {
		if _, err := generator.Run(ctx, loadgen.Plan{Requests: o.warmUp, Timeout: o.plan.Timeout}); err != nil {
			return fmt.Errorf("warming up: %w", err)
		}
	}
	report, err := generator.Run(ctx, o.plan)
	if err != nil {
		return err
	}
	return o.print(report)
}

func (o *options) clientTLS() (*tls.Config, error) {
	switch {
	case o.caFile == "":
		return &tls.Config{InsecureSkipVerify: o.insecure}, nil
	case o.insecure:
		return nil, errors.New("give --ca or --insecure, not both")
	}
	return server.Trust(o.caFile)
}

func (o *options) print(report loadgen.Report) error {
	mode := "closed loop; latency from each send"
	if o.plan.Rate > 0 {
		mode = fmt.Sprintf("fixed rate of %g a second; latency from when each request was due", o.plan.Rate)
	}
	fmt.Printf("mode     %s\n", mode)
	fmt.Printf("reviews  %d %s, by %d clients, at %.0f a second\n", report.Requests, o.want, o.target.Clients, report.Rate())
	for _, q := range []stats.Quantile{stats.P50, stats.P99, stats.P999} {
		text := "too few requests"
		if latency, ok := report.Latency.At(q); ok {
			text = latency.Round(time.Microsecond).String()
		}
		fmt.Printf("p%-7g %s\n", float64(q)/10, text)
	}
	fmt.Printf("max      %s\n", report.Latency.Max().Round(time.Microsecond))
	if o.target.PID == 0 {
		return nil
	}
	memory, err := proc.ReadMemory(o.target.PID)
	if err != nil {
		return err
	}
	fmt.Printf("CPU      %s for each review\n", report.CPUPerReview().Round(100*time.Nanosecond))
	fmt.Printf("memory   %.1f MiB resident, %.1f MiB at its peak\n", memory.Resident, memory.Peak)
	return nil
}
