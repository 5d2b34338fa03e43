package incident

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stile-policy/stile/bench/internal/suite/cluster"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

// Outcome is what Stile did under the load of one claim.
type Outcome struct {
	Incident Incident
	Reported string
	Measured target.Table
	// Err is why the replay did not finish.
	Err error
}

// Outcomes are in the order of their incidents.
type Outcomes []Outcome

// Replay measures each claim. One that fails does not stop the others, since a run is long.
func Replay(ctx context.Context, chosen []Incident, measure func(context.Context, cluster.Group) (target.Table, error)) (outcomes Outcomes) {
	for _, incident := range chosen {
		for _, claim := range incident.Claims {
			outcome := Outcome{Incident: incident, Reported: claim.Reported}
			groups, err := cluster.Select(claim.Group)
			if outcome.Err = errors.Join(err, ctx.Err()); outcome.Err == nil {
				outcome.Measured, outcome.Err = measure(ctx, groups[0])
			}
			outcomes = append(outcomes, outcome)
		}
	}
	return outcomes
}

// Missed names the incidents in which a target is missed.
func (outcomes Outcomes) Missed() (names []string) {
	for _, o := range outcomes {
		if cluster.IsMissed(o.Measured) {
			names = append(names, o.Incident.Name)
		}
	}
	return slices.Compact(names)
}

// Err is nil if every replay finished.
func (outcomes Outcomes) Err() (err error) {
	for _, o := range outcomes {
		if o.Err != nil {
			err = errors.Join(err, fmt.Errorf("replaying %s: %w", o.Incident.Name, o.Err))
		}
	}
	return err
}
