package commands

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/decisionlog"
	"github.com/stile-policy/stile/webhook/internal/serving/memory"
	"github.com/stile-policy/stile/webhook/internal/serving/metrics"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

type serveOptions struct {
	listen           string
	tlsCert, tlsKey  string
	writeCA          string
	clients          clientCertificateFlags
	maxBodyBytes     int64
	maxInFlightBytes int64
	maxConnections   int
	shutdownDelay    time.Duration
	shadow           bool
	failsOpen        bool
	metricsListen    string
	kyvernoMetrics   bool
	pprof            bool
	logFormat        string
	logLevel         slog.Level
	decisionLog      string
	decisionSample   float64

	images   serveImageOptions
	policies []string
	cluster  serveClusterOptions
}

func newServeCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve [--policies PATH...]",
		Short: "Serve policies as an admission webhook",
		Long: `Serve a cluster's policies as its admission webhook, and register with it. With
--policies, serve those files instead, and leave the cluster alone.

In a cluster it answers only the API server, on the paths that it has registered.
With --policies it answers AdmissionReview v1 over TLS at /validate and /mutate,
each also with /fail and /ignore. /readyz and /livez are on the same port.`,
		Example: `  stile serve --kubeconfig ~/.kube/config --url https://127.0.0.1:9443
  stile serve --policies policies/ extra.yaml --listen 127.0.0.1:9443 --write-ca ca.pem`,
		RunE: func(cmd *cobra.Command, morePolicies []string) error {
			if len(o.policies) == 0 && len(morePolicies) > 0 {
				return fmt.Errorf("unexpected argument %q: policy files follow --policies", morePolicies[0])
			}
			o.policies = append(o.policies, morePolicies...)
			if err := errors.Join(o.check(), o.clients.check(), o.images.check(), o.checkMode(cmd)); err != nil {
				return err
			}
			// Beside a Kyverno that still runs, they would double every sum.
			if o.shadow && !cmd.Flags().Changed("kyverno-metrics") {
				o.kyvernoMetrics = false
			}
			return o.serve(cmd.Context(), cmd.OutOrStdout(), o.newLog(cmd.ErrOrStderr()))
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.policies, "policies", nil, "policy files and folders: one `PATH` or several, and the flag may be repeated")
	flags.StringVar(&o.listen, "listen", ":9443", "the `HOST:PORT` to listen on; port 0 picks a free one")
	flags.StringVar(&o.tlsCert, "tls-cert", "", "a PEM `FILE` with the certificate; without it Stile makes its own")
	flags.StringVar(&o.tlsKey, "tls-key", "", "a PEM `FILE` with the certificate's key")
	flags.StringVar(&o.writeCA, "write-ca", "", "with --policies, write the CA of Stile's own certificate to this `FILE`")
	flags.Int64Var(&o.maxBodyBytes, "max-body-bytes", server.DefaultMaxBodyBytes, "the size of the largest review")
	flags.Int64Var(&o.maxInFlightBytes, "max-in-flight-bytes", server.DefaultMaxInFlightBytes, "the memory of the reviews in flight, beyond which they queue")
	flags.IntVar(&o.maxConnections, "max-connections", server.DefaultMaxConnections, "the most connections that may be open")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay", 2*time.Second, "how long to keep serving after SIGTERM")
	flags.BoolVar(&o.shadow, "shadow", false, "decide and count, but deny, change and write nothing")
	flags.BoolVar(&o.failsOpen, "forceFailurePolicyIgnore", false, "take every policy's failurePolicy for Ignore, as Kyverno's flag of this name does")
	flags.StringVar(&o.metricsListen, "metrics-listen", "", "serve Prometheus metrics over HTTP on `HOST:PORT`")
	flags.BoolVar(&o.kyvernoMetrics, "kyverno-metrics", true, "serve Kyverno's metric names too; with --shadow, only if this flag is given")
	flags.BoolVar(&o.pprof, "pprof", false, "serve /debug/pprof/ beside the metrics")
	flags.StringVar(&o.logFormat, "log-format", "text", "the log's `FORMAT`: text or json")
	flags.TextVar(&o.logLevel, "log-level", slog.LevelInfo, "the least `LEVEL` to log: info, warn or error")
	flags.StringVar(&o.decisionLog, "decision-log", "", "append denials to `FILE` as JSON lines; - is standard output")
	flags.Float64Var(&o.decisionSample, "decision-log-sample", 0, "also log this share of the other decisions: a `RATE` from 0 to 1")
	o.clients.register(flags)
	o.images.register(flags)
	o.cluster.register(cmd)
	return cmd
}

func (o *serveOptions) check() error {
	const mostBytes = 1 << 30
	switch {
	case (o.tlsCert == "") != (o.tlsKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case o.tlsCert != "" && o.writeCA != "":
		return errors.New("--write-ca is for Stile's own certificate, so it cannot go with --tls-cert")
	case o.maxBodyBytes <= 0 || o.maxBodyBytes > mostBytes:
		return fmt.Errorf("--max-body-bytes must be from 1 to %d", mostBytes)
	case o.maxInFlightBytes <= 0:
		return errors.New("--max-in-flight-bytes must be positive")
	case o.maxConnections <= 0:
		return errors.New("--max-connections must be positive")
	case o.shutdownDelay < 0:
		return errors.New("--shutdown-delay must not be negative")
	case o.pprof && o.metricsListen == "":
		return errors.New("--pprof needs --metrics-listen")
	case math.IsNaN(o.decisionSample) || o.decisionSample < 0 || o.decisionSample > 1:
		return errors.New("--decision-log-sample must be from 0 to 1")
	case o.decisionSample > 0 && o.decisionLog == "":
		return errors.New("--decision-log-sample needs --decision-log")
	case o.logFormat != "text" && o.logFormat != "json":
		return errors.New("--log-format must be text or json")
	}
	if _, _, err := net.SplitHostPort(o.listen); err != nil {
		return fmt.Errorf("--listen must be HOST:PORT: %w", err)
	}
	return nil
}

func (o *serveOptions) newLog(out io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: o.logLevel}
	if o.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

func (o *serveOptions) serve(ctx context.Context, stdout io.Writer, log *slog.Logger) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	signal.Ignore(syscall.SIGPIPE) // Otherwise the server ends when the reader of its output or its log does.
	if !o.pprof {
		runtime.MemProfileRate = 0 // Its tables take a megabyte or two.
	}
	pacer := new(memory.Pacer)
	pacer.Start(ctx)
	if limit := memory.FitContainer(); limit > 0 {
		log.Info("the Go memory limit follows the container's", "bytes", limit)
	}
	// Listening comes first, so that a second server on this port leaves the first one's CA file alone.
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // The server has closed it, if it ran.
	counts, open := metrics.New(), o.openCluster
	if o.policies != nil {
		open = o.openFiles
	}
	config := server.Config{
		Shadow: o.shadow, FailsOpen: o.failsOpen, Log: log,
		MaxBodyBytes: o.maxBodyBytes, MaxInFlightBytes: o.maxInFlightBytes, MaxConnections: o.maxConnections,
		OnStranger: counts.RefusedCaller, OnDropConnection: func() { counts.Dropped("connections") },
	}
	counts.Tally.Observe(&config)
	if o.decisionLog != "" {
		decisions, flush, err := o.openDecisionLog(stdout, counts, log)
		if err != nil {
			return fmt.Errorf("--decision-log: %w", err)
		}
		defer flush()
		config.Observers = append(config.Observers, decisions)
	}
	pacer.SetLoading(o.policies != nil) // A cluster's policies are compiled later, as they arrive.
	keepCurrent, err := open(ctx, &config, listener.Addr(), counts, log)
	pacer.SetLoading(false)
	if err != nil {
		return err
	}
	o.clients.applyTo(&config)
	if o.metricsListen != "" {
		if err := o.serveMetrics(ctx, counts, config, log); err != nil {
			return err
		}
		config.Observers = append(config.Observers, counts)
	}
	var keeping sync.WaitGroup
	keeping.Go(func() { keepCurrent(ctx) })
	err = o.serveUntilStopped(ctx, server.New(config), listener, log)
	stop()
	keeping.Wait() // A leader frees its Lease.
	return err
}

func (o *serveOptions) openDecisionLog(stdout io.Writer, counts *metrics.Metrics, log *slog.Logger) (_ server.Observer, flush func(), err error) {
	config := decisionlog.Config{Out: stdout, Sample: o.decisionSample, OnDrop: func() { counts.Dropped("decisions") }, Log: log}
	var file *os.File
	if o.decisionLog != "-" {
		if file, err = decisionlog.OpenFile(o.decisionLog); err != nil {
			return nil, nil, err
		}
		config.Out = file
	}
	decisions := decisionlog.NewWriter(config)
	return decisions, func() {
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		defer cancel()
		if decisions.Close(ctx); file == nil {
			return
		}
		if err := file.Close(); err != nil {
			log.Warn("the decision log may be incomplete", "error", err)
		}
	}, nil
}

func (o *serveOptions) serveMetrics(ctx context.Context, counts *metrics.Metrics, config server.Config, log *slog.Logger) error {
	listener, err := net.Listen("tcp", o.metricsListen)
	if err != nil {
		return fmt.Errorf("--metrics-listen: %w", err)
	}
	counts.WatchCertificate(config.Certificate)
	counts.WatchPolicies(metrics.Policies{
		Current: func() *engine.Set { return config.Rulebook().Policies }, KyvernoNames: o.kyvernoMetrics, Version: currentBuild().version,
	})
	counts.Gauge("policies", "Policies and exceptions that are loaded.", func() int {
		if policies := config.Rulebook().Policies; policies != nil {
			return policies.Len()
		}
		return 0
	})
	go counts.Serve(ctx, listener, o.pprof)
	log.Info("serving metrics", "address", listener.Addr().String())
	return nil
}

func (o *serveOptions) serveUntilStopped(ctx context.Context, webhook *server.Server, listener net.Listener, log *slog.Logger) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	signal.Ignore(syscall.SIGHUP) // It is often sent to ask for a reload, which needs no asking.

	failed := make(chan error, 1)
	go func() { failed <- webhook.Serve(listener) }()
	log.Info("serving", "address", listener.Addr().String())

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	case received := <-signals:
		// Kubernetes sends SIGTERM while it still routes requests here.
		if received == syscall.SIGTERM {
			webhook.Drain()
			log.Info("draining", "delay", o.shutdownDelay)
			select {
			case <-time.After(o.shutdownDelay):
			case <-signals:
			}
		}
	}
	log.Info("shutting down")
	signal.Stop(signals) // One more ends the process at once.
	return webhook.Shutdown(context.WithoutCancel(ctx))
}
