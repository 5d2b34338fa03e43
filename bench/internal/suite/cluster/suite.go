// Package cluster measures Stile on a real control plane, running as the
// chart's ServiceAccount.
package cluster

import (
	"context"
	"math"

	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

// The targets.
const (
	maxReadyOverYardstick = 3.0
	maxResidentMiB        = 96.0
	maxIdlePercent        = 1.0
	maxAPIServerMiB       = 1024.0
	maxPeakMiB            = 128.0
	maxCallsPerPolicy     = 2.0
	maxCrowdOverNone      = 10.0
	maxNamespacesMiB      = 8.0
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

func (s *Suite) scaled(full int) int { return max(2, int(math.Round(float64(full)*s.Scale))) }

// Group is a set of targets that are measured together, on control planes of their own.
type Group struct {
	Name    string
	Measure func(*Suite, context.Context) (target.Table, error)
}

var groups = []Group{
	{"tenants", (*Suite).Tenants},
	{"crowd", (*Suite).Crowd},
	{"pileup", (*Suite).Pileup},
	{"reviews", (*Suite).AccessReviews},
	{"namespaces", (*Suite).Namespaces},
	{"native", (*Suite).Native},
	{"churn", (*Suite).Churn},
	{"scan", (*Suite).Scan},
	{"generate", (*Suite).Generate},
}

// Names returns the names of all the groups.
func Names() (names []string) {
	for _, group := range groups {
		names = append(names, group.Name)
	}
	return names
}

// Select returns the groups in a list with commas, or all if it is empty.
func Select(list string) ([]Group, error) { return target.Choose(groups, Names(), list) }

func atMost(name string, value float64, unit string, limit float64, detail string) target.Row {
	return target.Row{Name: name, Value: value, Unit: unit, Limit: &limit, Detail: detail}
}

// memory is a process's resident memory, in MiB.
type memory struct{ resident, peak float64 }

func readMemory(pid int) (memory, error) {
	m, err := proc.ReadMemory(pid)
	return memory{float64(m.Resident) / proc.MiB, float64(m.Peak) / proc.MiB}, err
}
