// Package worker runs benchmarks in another process, in turns that are short
// enough for two builds to be compared on a noisy machine.
//
// The two sides exchange lines of JSON. The worker may be an older commit's, so
// a member or an action can be added, but never renamed or given a new meaning.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/measure"
)

type action string

const (
	list      action = "list"
	open      action = "open"
	calibrate action = "calibrate"
	timeCalls action = "time"
	allocate  action = "allocations"
)

type request struct {
	Action action
	Name   string
	Turn   time.Duration
	Count  int
}

type reply struct {
	Error      string
	Benchmarks []Benchmark
	Opened     Opened
	Count      int
	Nanos      float64
	Allocated  measure.Allocated
}

// Benchmark is something that a worker can run.
type Benchmark struct {
	Name string
	// Review is true if an operation is one request, and so needs a budget.
	Review bool
}

// Opened describes the benchmark that a worker is ready to run.
type Opened struct {
	// Skipped says why it cannot be run here, if so.
	Skipped string
	// Digest is of the policies and the requests.
	Digest string
}

// Client drives one worker.
type Client struct {
	requests *json.Encoder
	replies  *json.Decoder
	stop     func()
}

// Start runs a worker program in dir, from where it finds its workloads.
func Start(ctx context.Context, program, dir string) (*Client, error) {
	command := exec.CommandContext(ctx, program)
	command.Dir, command.Stderr = dir, os.Stderr
	in, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	return newClient(in, out, func() {
		_ = in.Close()
		_ = command.Wait() // A worker that died has already failed a call.
	}), nil
}

func newClient(in io.Writer, out io.Reader, stop func()) *Client {
	return &Client{json.NewEncoder(in), json.NewDecoder(out), stop}
}

// Stop ends the worker, and waits for it to go.
func (c *Client) Stop() { c.stop() }

func (c *Client) call(r request) (answer reply, err error) {
	if err = c.requests.Encode(r); err == nil {
		err = c.replies.Decode(&answer)
	}
	if err != nil {
		return reply{}, fmt.Errorf("the worker did not answer: %w", err)
	}
	if answer.Error != "" {
		return reply{}, errors.New(answer.Error)
	}
	return answer, nil
}

// List returns the worker's benchmarks.
func (c *Client) List() ([]Benchmark, error) {
	answer, err := c.call(request{Action: list})
	return answer.Benchmarks, err
}

// Open builds a benchmark and checks its decisions. Later calls measure it.
func (c *Client) Open(name string) (Opened, error) {
	answer, err := c.call(request{Action: open, Name: name})
	return answer.Opened, err
}

// Calibrate returns how many operations fill a turn.
func (c *Client) Calibrate(turn time.Duration) (int, error) {
	answer, err := c.call(request{Action: calibrate, Turn: turn})
	return answer.Count, err
}

// Time returns the nanoseconds for each of count operations.
func (c *Client) Time(count int) (float64, error) {
	answer, err := c.call(request{Action: timeCalls, Count: count})
	return answer.Nanos, err
}

// Allocations returns what one review allocates.
func (c *Client) Allocations() (measure.Allocated, error) {
	answer, err := c.call(request{Action: allocate})
	return answer.Allocated, err
}
