package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/loopback"
)

const maxLogTail = 4 << 10

// Stile is stile serve on a [Plane]. It keeps its ports across restarts.
type Stile struct {
	program, log      string
	args, environment []string
	webhook, metrics  string // URLs
	probe             http.Client

	process *os.Process
	exited  chan struct{}
}

func (p *Plane) newStile(flags []string) (*Stile, error) {
	addresses, err := loopback.FreeAddresses(2)
	if err != nil {
		return nil, err
	}
	s := &Stile{
		program: p.stile, log: filepath.Join(p.dir, "stile.log"),
		webhook: "https://" + addresses[0], metrics: "http://" + addresses[1],
		// Like a kubelet's probe, it does not verify the certificate.
		probe: http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{
			TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true, DisableCompression: true,
		}},
	}
	s.args = append([]string{"serve", "--kubeconfig", filepath.Join(p.dir, "stile.kubeconfig"),
		"--url", s.webhook, "--listen", addresses[0], "--metrics-listen", addresses[1]}, flags...)
	return s, nil
}

// PID is the current process.
func (s *Stile) PID() int { return s.process.Pid }

// start returns once Stile is ready and leads.
func (s *Stile) start(ctx context.Context) error {
	if err := s.launch(ctx); err != nil {
		return err
	}
	return s.AwaitMetric(ctx, "stile_leader", 1)
}

// launch returns once Stile is ready.
func (s *Stile) launch(ctx context.Context) error {
	log, err := os.OpenFile(s.log, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	command := exec.Command(s.program, s.args...)
	command.Stdout, command.Stderr = log, log
	command.Env = append(os.Environ(), s.environment...)
	if err := errors.Join(command.Start(), log.Close()); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	exited := make(chan struct{})
	s.process, s.exited = command.Process, exited
	go func() {
		defer close(exited)
		_ = command.Wait() // ProcessState says the same.
		cancel(fmt.Errorf("stile ended (%s)", command.ProcessState))
	}()
	return Poll(ctx, "Stile to be ready", func() error {
		_, err := s.get(ctx, s.webhook+"/readyz")
		return err
	})
}

// Restart ends Stile as a kubelet does, and returns once a new one is ready and leads.
func (s *Stile) Restart(ctx context.Context) error { return inOrder(ctx, s.stop, s.start) }

func (s *Stile) stop(ctx context.Context) error {
	if err := s.process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-s.exited:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pollTimeout):
		return errors.New("stile did not end at SIGTERM")
	}
}

func (s *Stile) kill() {
	if s.process != nil {
		_ = s.process.Kill() // It may have ended already.
		<-s.exited
	}
}

func (s *Stile) logTail() string {
	text, err := os.ReadFile(s.log)
	if err != nil {
		return err.Error()
	}
	return string(text[max(0, len(text)-maxLogTail):])
}

func (s *Stile) get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := s.probe.Do(request)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s", url, response.Status)
	}
	return string(text), errors.Join(err, response.Body.Close())
}

// Metric returns the sum of a metric's series.
func (s *Stile) Metric(ctx context.Context, name string) (float64, error) {
	page, err := s.get(ctx, s.metrics+"/metrics")
	if err != nil {
		return 0, err
	}
	return sumSeries(page, name)
}

// AwaitMetric waits until a metric has a value.
func (s *Stile) AwaitMetric(ctx context.Context, name string, want float64) error {
	return Poll(ctx, fmt.Sprintf("%s to be %g", name, want), func() error {
		got, err := s.Metric(ctx, name)
		if err == nil && got != want {
			return fmt.Errorf("it is %g", got)
		}
		return err
	})
}

// awaitRegistered waits until the leader has written the webhook configurations that its policies need.
func (s *Stile) awaitRegistered(ctx context.Context) error {
	return s.AwaitMetric(ctx, "stile_registered", 1)
}

func isSome(value float64) bool { return value > 0 }
func isNone(value float64) bool { return value == 0 }

// check reads the metrics once, and fails unless each of some passes its test.
func (s *Stile) check(ctx context.Context, tests map[string]func(float64) bool) error {
	page, err := s.get(ctx, s.metrics+"/metrics")
	for name, passes := range tests {
		if value, missing := sumSeries(page, name); !passes(value) || missing != nil {
			err = errors.Join(err, missing, fmt.Errorf("%s is %g", name, value))
		}
	}
	return err
}

// LiveHeapMiB collects the garbage twice, to empty the pools, and reads the heap. It needs --pprof.
func (s *Stile) LiveHeapMiB(ctx context.Context) (float64, error) {
	for range 2 {
		if _, err := s.get(ctx, s.metrics+"/debug/pprof/heap?gc=1"); err != nil {
			return 0, err
		}
	}
	page, err := s.get(ctx, s.metrics+"/debug/pprof/heap?gc=1&debug=1")
	_, after, _ := strings.Cut(page, "# HeapAlloc = ")
	var bytes float64
	if err == nil {
		_, err = fmt.Sscan(after, &bytes)
	}
	return bytes / (1 << 20), err
}

// CallsDuring returns the number of API calls that Stile makes while do runs.
func (s *Stile) CallsDuring(ctx context.Context, do func() error) (float64, error) {
	return s.growthDuring(ctx, "stile_api_calls_total", do)
}

// growthDuring returns how much a counter grows while do runs.
func (s *Stile) growthDuring(ctx context.Context, metric string, do func() error) (float64, error) {
	before, err := s.Metric(ctx, metric)
	if err != nil {
		return 0, err
	}
	if err := do(); err != nil {
		return 0, err
	}
	after, err := s.Metric(ctx, metric)
	return after - before, err
}

func sumSeries(page, name string) (sum float64, err error) {
	err = fmt.Errorf("there is no metric %s", name)
	for line := range strings.SplitSeq(page, "\n") {
		if !strings.HasPrefix(line, name+" ") && !strings.HasPrefix(line, name+"{") {
			continue
		}
		var value float64
		if value, err = strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64); err != nil {
			return 0, err
		}
		sum += value
	}
	return sum, err
}
