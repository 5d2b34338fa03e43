package target

import (
	"context"

	"github.com/stile-policy/stile/bench/internal/input/workload"
)

// The targets.
const (
	maxAllowedOverValid     = 0.55
	maxAllowedOverUnmarshal = 0.5
	maxAllowedAllocations   = 0.0
	maxChangedOverValid     = 2.0 // denied or mutated
	maxChangedAllocations   = 4.0

	maxCPUOverFloor        = 1.1
	maxLibraryCPUOverFloor = 3.0
	maxServerAllocations   = 0.0
	maxServerCPUAt7000     = 1.1
	maxP99OverFloor        = 2.0

	maxReviewAt7000   = 1.15
	maxReviewAt70000  = 1.3
	maxReplaceAt70000 = 2.0

	maxSelectorsAt3500  = 1.15
	maxSelectorsAt35000 = 1.3

	maxCommandMiB = 256.0

	maxCachedImageCPUOverFloor = 2.0
	maxBurstVerifications      = 1.0
	maxSeveralImagesOverOne    = 1.5

	maxHeapKiBPerPolicy = 8.0
	maxHeapGrowth       = 10.0
	maxLoadGrowth       = 12.0 // about ten times
	maxSecondsToReady   = 5.0
	maxResidentMiB      = 64.0
	maxPeakMiB          = 96.0

	maxCrowdOverValid = 400.0
	// maxUnitCostGrowth is what linear means: the time for each policy or byte may
	// grow by this much, as the work outgrows a cache. Were it quadratic, it would
	// grow at least threefold between the sizes compared.
	maxUnitCostGrowth = 1.5
)

// Setting is what a group runs.
type Setting int

// The settings.
const (
	// InProcess is the engine alone.
	InProcess Setting = iota
	// WithPrograms adds stile, the floor or the wire.
	WithPrograms
	// Confined adds programs that would call other hosts, so the group needs a network namespace of its own.
	Confined
)

// Group is a set of targets that are measured together. It needs a process of
// its own: what another left in the heap would change its figures.
type Group struct {
	Name    string
	Setting Setting
	Measure func(*Suite, context.Context) (Table, error)
}

func (g Group) String() string { return g.Name }

// Groups are all the groups.
var Groups = []Group{
	{"decision", InProcess, (*Suite).Decision},
	{"server", WithPrograms, (*Suite).Server},
	{"server-allocations", WithPrograms, (*Suite).ServerAllocations},
	{"server-tenants", WithPrograms, (*Suite).ServerTenants},
	tenantGroup(workload.Namespaced),
	tenantGroup(workload.ClusterWide),
	{"selectors", InProcess, (*Suite).Selectors},
	{"load", InProcess, (*Suite).Load},
	{"resident", WithPrograms, (*Suite).Resident},
	{"crowd", InProcess, (*Suite).Crowd},
	{"size", InProcess, (*Suite).Size},
	{"cel", InProcess, (*Suite).CEL},
	{"cel-resident", WithPrograms, (*Suite).CELResident},
	{"replay", WithPrograms, (*Suite).Replay},
	{"commands", WithPrograms, (*Suite).Commands},
	{"images", Confined, (*Suite).Images},
}

func tenantGroup(scope workload.Scope) Group {
	return Group{string(scope), InProcess, func(s *Suite, ctx context.Context) (Table, error) { return s.Tenants(ctx, scope) }}
}
