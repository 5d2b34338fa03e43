package target

import (
	"context"
	"errors"
	"fmt"

	"github.com/stile-policy/stile/bench/internal/drive/loadgen"
	"github.com/stile-policy/stile/bench/internal/drive/server"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

// servedSet is a set of policies that allows the typical Pod.
type servedSet struct {
	name   string
	build  func() (workload.Workload, error)
	maxCPU float64
	// audits is true if the set denies nothing.
	audits   bool
	workload workload.Workload
}

// servedSets builds the sets, PSS first, and notes in a table where each is from or that it is absent.
func (s *Suite) servedSets(table *Table, withLibrary bool) (sets []servedSet, err error) {
	pss := func() (workload.Workload, error) { return s.Sources.PSS(workload.TypicalPod, workload.Allowed) }
	pssInCEL := func() (workload.Workload, error) { return s.Sources.PSSInCEL(workload.Allowed) }
	wanted := []servedSet{
		{name: "PSS", build: pss, maxCPU: maxCPUOverFloor},
		{name: "PSS in CEL", build: pssInCEL, maxCPU: maxCELCPUOverFloor},
	}
	if withLibrary {
		wanted = append(wanted,
			servedSet{name: "Library", build: s.Sources.Library, maxCPU: maxLibraryCPUOverFloor, audits: true},
			servedSet{name: "Library in CEL", build: s.Sources.LibraryInCEL, maxCPU: maxCELLibraryCPUOverFloor, audits: true})
	}
	for _, set := range wanted {
		set.workload, err = set.build()
		switch {
		case errors.Is(err, workload.ErrNoCorpus):
			table.Method = append(table.Method, set.name+notMeasured)
			table.Partial = true
		case err != nil:
			return nil, err
		default:
			policies := set.workload.Policies
			table.Method = append(table.Method, fmt.Sprintf("%s: %d from %s", set.name, len(policies.Files), policies.Origin))
			sets = append(sets, set)
		}
	}
	return sets, nil
}

// serve starts stile serve on a set, and warms it up. A server that had loaded
// nothing would allow every review too, so the set must first be seen to work.
func (s *Suite) serve(ctx context.Context, set servedSet) (*server.Server, *loadgen.Generator, error) {
	if err := s.checkInForce(ctx, set); err != nil {
		return nil, nil, fmt.Errorf("checking that the policies are in force: %w", err)
	}
	stile, err := s.startWith(ctx, set.name, set.workload.Policies)
	if err != nil {
		return nil, nil, err
	}
	generator, err := s.warmUp(ctx, stile, set.workload)
	if err != nil {
		stile.Stop()
		return nil, nil, err
	}
	return stile, generator, nil
}

// checkInForce has a server of its own, so that its denials leave nothing behind in the one that is measured.
func (s *Suite) checkInForce(ctx context.Context, set servedSet) error {
	stile, err := s.startWith(ctx, set.name, set.workload.Policies)
	if err != nil {
		return err
	}
	defer stile.Stop()
	failing := set.workload
	if !set.audits {
		failing, err = s.Sources.PSS(workload.TypicalPod, workload.Denied)
		if err != nil {
			return err
		}
	}
	sent := len(failing.Reviews)
	if err := loadgen.Send(ctx, s.traffic(stile, failing), loadgen.Plan{Requests: sent, Timeout: roundTimeout}); err != nil {
		return err
	}
	loaded, loadedErr := stile.Metric(ctx, "stile_policies")
	failures, failuresErr := stile.Metric(ctx, "stile_rule_results_total")
	if err := errors.Join(loadedErr, failuresErr); err != nil {
		return err
	}
	if want := len(set.workload.Policies.Files); int(loaded) != want || int(failures) < sent {
		return fmt.Errorf("%.0f of %d policies are loaded, and %d reviews failed %.0f rules", loaded, want, sent, failures)
	}
	return nil
}
