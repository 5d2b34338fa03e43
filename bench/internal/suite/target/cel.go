package target

import (
	"context"
	"errors"

	"github.com/stile-policy/stile/bench/internal/drive/inproc"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

// The targets for policies in CEL.
const (
	maxCELOverUnmarshal       = 0.6
	maxCELOverValid           = 0.7
	maxCELCPUOverFloor        = 1.25
	maxCELLibraryCPUOverFloor = 2.5
	maxCELResidentMiB         = 160.0
)

// notMeasured follows the name of a workload.
const notMeasured = " is NOT MEASURED, because the corpus is absent"

// CEL measures PSS in CEL against encoding/json, and a tenant's review among 3,500 against the same alone.
func (s *Suite) CEL(ctx context.Context) (Table, error) {
	table := Table{Title: "Policies in CEL, from request bytes to reply bytes", Method: []string{turnsMethod}}
	var deciders [2]*inproc.Decider
	// The lone policy comes first, so that it is compiled as if there were no other.
	for i, count := range []int{1, tenants} {
		w, err := s.Sources.TenantsInCEL(count)
		if err == nil {
			deciders[i], err = inproc.New(w)
		}
		if err != nil {
			return table, err
		}
	}
	races := []race{s.race("a tenant: time, 3500 / 1 policies", deciders[1].Next, deciders[0].Next, maxReviewAt7000)}
	switch w, err := s.Sources.PSSInCEL(workload.Allowed); {
	case errors.Is(err, workload.ErrNoCorpus):
		table.Method, table.Partial = append(table.Method, "PSS in CEL"+notMeasured), true
	case err != nil:
		return table, err
	default:
		pss, err := inproc.New(w)
		if err != nil {
			return table, err
		}
		races = append(races, s.againstOther("PSS in CEL: time / json.Valid", pss.Next, inproc.Valid(w.Reviews), maxCELOverValid)...)
		races = append(races, s.againstOther("PSS in CEL: time / json.Unmarshal", pss.Next, inproc.Unmarshal(w.Reviews), maxCELOverUnmarshal)...)
	}
	err := s.add(ctx, &table, races...)
	return table, err
}

// CELResident is [Suite.Resident] for the tenants' policies in CEL.
func (s *Suite) CELResident(ctx context.Context) (Table, error) {
	w, err := s.Sources.TenantsInCEL(tenants)
	if err != nil {
		return Table{}, err
	}
	table, err := s.footprint(ctx, w, maxCELResidentMiB, maxCELResidentMiB)
	table.Title = "3500 tenant policies in CEL in stile serve"
	if err == nil {
		table.Rows[0].Limit, table.Rows[0].Detail = nil, ""
	}
	return table, err
}
