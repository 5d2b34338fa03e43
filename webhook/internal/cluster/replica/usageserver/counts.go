package usageserver

import (
	"encoding/json"
	"time"

	"github.com/stile-policy/stile/webhook/internal/cluster/rollcall"
	"github.com/stile-policy/stile/webhook/internal/serving/tally"
	"github.com/stile-policy/stile/webhook/internal/serving/tally/usage"
)

// replicaCounts is what one replica tells another. It leaves out the policies that have counted nothing.
type replicaCounts struct {
	Version  int            `json:"version"`
	Since    time.Time      `json:"since"`
	Policies []policyCounts `json:"policies"`
}

type policyCounts struct {
	usage.ID
	usage.Counts
}

// Encode gives a replica's counts in the form that [Config.Gather] brings.
func Encode(snapshot tally.Snapshot) json.RawMessage {
	all := replicaCounts{Version: usage.Version, Since: snapshot.Since.UTC()}
	for _, p := range snapshot.Policies {
		counts := usage.Counts{
			Matches: p.Matches, Failures: p.Failures, Errors: p.Errors, WouldDeny: p.WouldDeny, LastMatch: p.LastMatch.UTC(), CPUSeconds: p.CPU.Seconds(),
		}
		if p.Matches > 0 || p.CPU > 0 {
			all.Policies = append(all.Policies, policyCounts{usage.ID(p.ID), counts})
		}
	}
	text, _ := json.Marshal(all) // This type always encodes.
	return text
}

// sums are the counts of all the replicas that answered.
type sums struct {
	replicas []usage.Replica
	byPolicy map[usage.ID]usage.Counts
	// since is when the first of them began to count.
	since time.Time
}

func sum(gathered []rollcall.Gathered) sums {
	total := sums{byPolicy: map[usage.ID]usage.Counts{}}
	for _, one := range gathered {
		var counts replicaCounts
		if one.Problem == "" && (json.Unmarshal(one.Counts, &counts) != nil || counts.Version != usage.Version) {
			one.Problem = "its counts are in another release's form"
		}
		if one.Problem != "" {
			total.replicas = append(total.replicas, usage.Replica{Name: one.Name, Problem: one.Problem})
			continue
		}
		total.replicas = append(total.replicas, usage.Replica{Name: one.Name, Since: counts.Since})
		if total.since.IsZero() || counts.Since.Before(total.since) {
			total.since = counts.Since
		}
		for _, policy := range counts.Policies {
			added := total.byPolicy[policy.ID]
			added.Add(policy.Counts)
			total.byPolicy[policy.ID] = added
		}
	}
	return total
}
