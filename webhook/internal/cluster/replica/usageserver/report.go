package usageserver

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/serving/tally/usage"
)

func (s *Server) report(ctx context.Context) *usage.Report {
	var records []store.Record
	groups := map[string]bool{}
	for _, id := range s.config.Policies.IDs() {
		record, exists := s.config.Policies.Record(id)
		if exists && !record.Source.IsException() {
			records, groups[id.Group] = append(records, record), true
		}
	}
	var total sums
	var gathering sync.WaitGroup
	gathering.Go(func() { total = sum(s.config.Gather(ctx)) })
	exceptions, problems := s.listExceptions(ctx, groups)
	gathering.Wait()

	if s.config.IsBehind() || s.config.Policies.StaleKinds() > 0 {
		problems = append(problems, "the list of policies may be out of date, because the replica that was asked is behind the API server")
	}
	report := &usage.Report{
		Version: usage.Version, Time: time.Now().UTC(), IsBehindURL: s.config.Target.URL != "", IsShadow: s.config.Shadow,
		Replicas: total.replicas, Problems: problems, Total: len(records), Selected: len(records), Policies: make([]usage.Policy, len(records)),
	}
	hasEveryReplica := report.HasEveryReplica()
	report.IsComplete = hasEveryReplica && problems == nil
	var cpuSeconds float64
	for i, record := range records {
		row := &report.Policies[i]
		row.ID = usage.ID{Group: record.Source.Resource.Group, Kind: record.Source.Kind, Namespace: record.Key.Namespace, Name: record.Key.Name}
		row.Changed = time.Unix(max(record.Created.Second, record.Changed.Second), 0).UTC()
		row.Counts, row.Exceptions = total.byPolicy[row.ID], exceptions[referenceTo(row.ID)]
		if record.Problem != nil {
			row.Problem = shorten(record.Problem.Message)
		}
		row.State = stateOf(row, record.Policy, hasEveryReplica)
		row.CountedSince = slices.MaxFunc([]time.Time{total.since, row.Changed}, time.Time.Compare)
		cpuSeconds += row.CPUSeconds
	}
	for i := range report.Policies {
		if row := &report.Policies[i]; row.CPUSeconds > 0 {
			row.CPUShare = row.CPUSeconds / cpuSeconds
		}
	}
	return report
}

// stateOf calls a policy dead only if nothing else explains why it has no match.
func stateOf(row *usage.Policy, compiled *engine.Policy, hasEveryReplica bool) usage.State {
	switch {
	case row.Problem != "" || compiled == nil:
		return usage.Broken
	case row.Matches > 0:
		return usage.Active
	case worksUncounted(compiled):
		return usage.Background
	case !hasEveryReplica:
		return usage.Unknown
	}
	return usage.Dead
}

// worksUncounted reports whether a policy writes or deletes objects, or else judges no request.
func worksUncounted(policy *engine.Policy) bool {
	judges := slices.ContainsFunc(policy.Webhook().Triggers, func(trigger engine.Trigger) bool {
		return trigger.Type == engine.RuleValidate || trigger.Type == engine.RuleMutate
	})
	return !judges || len(policy.Background().Jobs) > 0
}

// shorten bounds a problem, of which a report may have thousands.
func shorten(problem string) string {
	const longest = 200
	if runes := []rune(problem); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return problem
}
