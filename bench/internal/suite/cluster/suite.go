// Package cluster measures Stile on a real control plane, running as the
// chart's ServiceAccount.
package cluster

import (
	"math"
	"time"

	"github.com/stile-policy/stile/bench/internal/input/workload"
)

// The targets.
const (
	maxReadyOverYardstick     = 3.0
	maxResidentMiB            = 96.0
	maxIdlePercent            = 1.0
	maxAPIServerOverYardstick = 1.1
	maxRewritesPerSecond      = 1.0
	maxPeakMiB                = 128.0
	maxCallsPerPolicy         = 2.0
	maxCrowdOverNone          = 10.0
	maxNamespacesMiB          = 8.0
)

// Suite is what the measurements share.
type Suite struct {
	Sources *workload.Sources
	// Stile is the program's path.
	Stile string
	// Scratch is a directory for the control planes' data and the logs.
	Scratch string
	// Scale multiplies the number of objects. The targets are meant for 1.
	Scale float64

	environment []string // more for tools/scripts/control-plane
}

// with returns a suite whose control planes have one more setting.
func (s *Suite) with(setting string) *Suite {
	other := *s
	other.environment = []string{setting}
	return &other
}

// scaledSpan shortens a span in a small run, to no less than a quarter.
func (s *Suite) scaledSpan(full time.Duration) time.Duration {
	return time.Duration(float64(full) * max(s.Scale, 0.25))
}

func (s *Suite) scaled(full int) int { return max(2, int(math.Round(float64(full)*s.Scale))) }
