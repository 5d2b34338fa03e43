package cluster

import (
	"context"
	"os"

	"github.com/stile-policy/stile/bench/internal/figures/page"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

// Group is a set of targets that are measured together, on control planes of their own.
type Group struct {
	Name    string
	Measure func(*Suite, context.Context) (target.Table, error)
	// Page has the group's table.
	Page string
	// Reported is what operators said of another webhook under this load, if the group replays an incident.
	Reported string
}

func (g Group) String() string { return g.Name }

// IsIncident reports whether the group is one of `make incidents`.
func (g Group) IsIncident() bool { return g.Page == page.Reliability }

// Groups are all the groups.
var Groups = []Group{
	{"tenants", (*Suite).Tenants, page.Reliability,
		"Kyverno 1.10: with 3,500 tenant policies, its Pods ran out of memory, and renaming the policies took the cluster down. " +
			"Loading 4,000 stopped about halfway, with the API server at 3,445 MiB."},
	{"crowd", (*Suite).Crowd, page.Reliability,
		"Kyverno 1.10: with 1,200 policies in one namespace, a Deployment could not be created, since the webhook timed out after 10 s."},
	{"pileup", (*Suite).Pileup, page.Reliability,
		"Kyverno 1.10: with 4,000 policies in one namespace, creating a Job crashed the webhook, the API server and the controller manager."},
	{"reviews", (*Suite).AccessReviews, page.Reliability,
		"Kyverno 1.1 and 1.2: a SelfSubjectAccessReview took 3 s, against 4 ms without the webhook, and clients timed out. " +
			"It was seen with a metrics API down, and while the webhook was crashing."},
	{"namespaces", (*Suite).Namespaces, page.Reliability,
		"Knative 0.12: the webhook started in 85 MB with 80 namespaces, and in 180 MB with 170. A watch of every Secret was the suspect."},
	{"native", (*Suite).Native, page.Performance, ""},
	{"churn", (*Suite).Churn, page.Reliability,
		"Kyverno 1.7: with 25 policies and 60 short Jobs at a time, memory grew by 200 to 250 MiB an hour, up to the limit of 4 GiB. " +
			"Once fixed, it held 200 to 300 MiB over five hours."},
	{"bystander", (*Suite).Bystander, page.Reliability, ""},
	{"isolation", (*Suite).Isolation, page.Performance, ""},
	{"scan", (*Suite).Scan, page.Performance, ""},
	{"generate", (*Suite).Generate, page.Performance, ""},
	Journal(""),
}

// Run measures a group and prints its table. With write, a run at full scale puts it in the docs too.
func (s *Suite) Run(ctx context.Context, group Group, write bool) error {
	output := target.Output{Terminal: os.Stdout, Root: s.Sources.Root, Details: true}
	if write && s.Scale == 1 {
		output.Page = group.Page
	}
	return output.Measure(group.Name, func() (target.Table, error) {
		table, err := group.Measure(s, ctx)
		table.Reported = group.Reported
		return table, err
	})
}
