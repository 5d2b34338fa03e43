package target

import (
	"context"
	"fmt"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/inproc"
	"github.com/stile-policy/stile/bench/internal/input/scenario"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

// Crowd measures one mutation by many policies, and how it grows with them.
func (s *Suite) Crowd(ctx context.Context) (Table, error) {
	const reference = 1_200
	pod, err := s.Sources.PSS(workload.TypicalPod, workload.Allowed)
	if err != nil {
		return Table{}, err
	}
	var races []race
	var smaller *inproc.Decider
	for _, size := range scenario.CrowdSizes {
		w, err := s.Sources.Crowd(size)
		if err != nil {
			return Table{}, err
		}
		crowd, err := inproc.New(w)
		if err != nil {
			return Table{}, err
		}
		if size == reference {
			races = append(races, s.againstOther(fmt.Sprintf("%d policies / json.Valid of a Pod", size),
				crowd.Next, inproc.Valid(pod.Reviews), maxCrowdOverValid)...)
		}
		if smaller != nil {
			races = append(races, s.linear(fmt.Sprintf("time for each policy, %d / %d", size, smaller.Policies),
				crowd.Next, smaller.Next, float64(size)/float64(smaller.Policies)))
		}
		smaller = crowd
	}
	table := Table{Title: "The crowd: a Deployment that every policy mutates", Method: []string{turnsMethod}}
	err = s.add(ctx, &table, races...)
	return table, err
}

// Size measures how time grows with a request.
func (s *Suite) Size(ctx context.Context) (Table, error) {
	table := Table{Title: "Time for each byte of a request", Method: []string{turnsMethod}}
	r, err := perByte(s, "ConfigMap update, 1 MiB / 64 KiB", workload.ConfigMapUpdate, 1<<20, 64<<10)
	if err != nil {
		return Table{}, err
	}
	races := []race{r}
	for _, want := range decisions {
		build := func(size workload.PodSize) (workload.Workload, error) { return s.Sources.Pods(size, want) }
		r, err := perByte(s, fmt.Sprintf("%s Pod, 400 / 40 containers", want), build, workload.HugePod, workload.LargePod)
		if err != nil {
			return Table{}, err
		}
		races = append(races, r)
	}
	err = s.add(ctx, &table, races...)
	return table, err
}

func perByte[Size any](s *Suite, name string, build func(Size) (workload.Workload, error), larger, smaller Size) (race, error) {
	var deciders [2]*inproc.Decider
	var bytes [2]float64
	for i, size := range []Size{larger, smaller} {
		w, err := build(size)
		if err != nil {
			return race{}, err
		}
		if deciders[i], err = inproc.New(w); err != nil {
			return race{}, err
		}
		bytes[i] = float64(len(w.Reviews[0].Body))
	}
	return s.linear(name, deciders[0].Next, deciders[1].Next, bytes[0]/bytes[1]), nil
}

// Load measures how the time from files' bytes to a set grows with the rules.
func (s *Suite) Load(ctx context.Context) (Table, error) {
	table := Table{Title: "Loading tenant policies", Method: []string{turnsMethod}}
	rounds := s.Effort.Loads
	for rules := 7_000; rules <= s.Effort.MostRulesTimed; rules *= 10 {
		w, err := scenario.Tenant(rules, workload.Namespaced, workload.Mutate).Build(s.Sources)
		if err != nil {
			return Table{}, err
		}
		err = s.add(ctx, &table, race{
			name:    fmt.Sprintf("load time, %d / %d rules", rules, rules/10),
			subject: inproc.Loader(w.Policies), yardstick: loadTenths(w.Policies),
			limit: maxLoadGrowth, scale: 1, rounds: rounds,
			// Turns of one length: a single short load often dodges the collections that a long one cannot.
			turn: time.Duration(rules) * 40 * time.Microsecond,
		})
		if err != nil {
			return Table{}, err
		}
		rounds = 1 // The next size takes seconds, which evens out the noise.
	}
	return table, nil
}

// loadTenths loads the next tenth at each call. The same one again would find its expressions already compiled.
func loadTenths(policies workload.Policies) func() error {
	size, next := len(policies.Files)/10, 0
	return func() error {
		next = (next + 1) % 10
		_, err := inproc.Load(workload.Policies{Files: policies.Files[next*size:][:size]})
		return err
	}
}
