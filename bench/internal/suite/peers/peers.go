// Package peers measures Stile beside other admission engines, and writes the
// figures into a Markdown page. Nothing is measured until it has given the
// right decisions on both the allowed and the denied reviews.
package peers

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/server"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

const (
	stileName = "Stile"
	floorName = "Floor"
	psaName   = "pod-security-admission"
	opaName   = "OPA"
)

// BuiltIn reports whether a name is that of a server which a run starts itself.
func BuiltIn(name string) bool {
	return name == stileName || name == floorName || name == psaName || name == opaName
}

// Effort is how much is measured. Turns are sized by time, so that a slow peer
// does not make the run long.
type Effort struct {
	// Rounds is the number of turns that each contender takes.
	Rounds int
	// The lengths of one turn in process, in the closed loop and at the fixed rate.
	InProcess, Closed, Fixed time.Duration
	// Commands is the number of turns of each apply command, and Resources the size of one.
	Commands, Resources int
	// Rules lists the sizes of the tenants' policy sets.
	Rules []int
}

// The efforts.
var (
	Full = Effort{
		Rounds: 9, InProcess: 60 * time.Millisecond, Closed: 700 * time.Millisecond, Fixed: time.Second,
		Commands: 3, Resources: 256, Rules: []int{2, 70, 700, 7_000, 70_000},
	}
	// Smoke shows that the measurements work.
	Smoke = Effort{
		Rounds: 2, InProcess: 10 * time.Millisecond, Closed: 200 * time.Millisecond, Fixed: 300 * time.Millisecond,
		Commands: 1, Resources: 64, Rules: []int{2, 70, 700},
	}
)

// Programs holds the paths of what is run. A peer without one is left out.
type Programs struct {
	Stile, Floor      string
	PSA, OPA, Kyverno string
}

// Comparison is one run, side by side.
type Comparison struct {
	Effort   Effort
	Programs Programs
	Webhooks []Webhook
	// AllowRemote lets a webhook be on another machine.
	AllowRemote bool
	// Rate is the fixed rate, in reviews a second. If it is 0, it is half the
	// slowest server's top rate.
	Rate    float64
	Sources *workload.Sources
	// Scratch is an empty directory.
	Scratch  string
	Progress io.Writer

	allowed, denied workload.Workload
	policyDir       string
	certificate     server.Certificate
}

// Run measures everything.
func (c *Comparison) Run(ctx context.Context) (*Results, error) {
	if err := c.prepare(); err != nil {
		return nil, err
	}
	r := &Results{effort: c.Effort}
	for _, step := range []struct {
		name    string
		measure func(context.Context, *Results) error
	}{
		{"versions", c.describeSetting},
		{"servers", c.measureServers},
		{"apply commands", c.measureCommands},
		{"in process", c.measureInProcess},
		{"tenants", c.measureTenants},
	} {
		start := time.Now()
		if err := step.measure(ctx, r); err != nil {
			return nil, fmt.Errorf("%s: %w", step.name, err)
		}
		fmt.Fprintf(c.Progress, "%s: done in %.1f s\n", step.name, time.Since(start).Seconds())
	}
	return r, nil
}

func (c *Comparison) prepare() (err error) {
	if c.allowed, err = c.Sources.PSS(workload.TypicalPod, workload.Allowed); err != nil {
		return err
	}
	if c.denied, err = c.Sources.PSS(workload.TypicalPod, workload.Denied); err != nil {
		return err
	}
	if c.certificate, err = server.NewCertificate(c.Scratch); err != nil {
		return err
	}
	c.policyDir = filepath.Join(c.Scratch, "pss")
	return c.allowed.Policies.Write(c.policyDir)
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
