// Package incident sets what operators reported of other admission webhooks
// beside what Stile does under the same load.
package incident

import (
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

// Incident is one public report.
type Incident struct {
	Name, Title string
	Claims      []Claim
}

// Claim is one thing that a report says, and the group of the cluster benchmark that replays it.
type Claim struct {
	Reported, Group string
}

var incidents = []Incident{
	{"rules", "7,000 rules (Kyverno 1.10)", []Claim{
		{"With 3,500 tenant policies, its Pods ran out of memory, and renaming the policies took the cluster down. " +
			"Loading 4,000 stopped about halfway, with the API server at 3,445 MiB.", "tenants"},
		{"With 1,200 policies in one namespace, a Deployment could not be created: the webhook timed out after 10 s.", "crowd"},
	}},
	{"operators", "7,000 rules, as the operators saw it (Kyverno 1.10)", []Claim{
		{"With 4,000 policies in one namespace, creating a Job crashed the webhook, the API server and the controller manager.", "pileup"},
	}},
	{"churn", "A leak under Job churn (Kyverno 1.7)", []Claim{
		{"With 25 policies and 60 short Jobs at a time, memory grew by 200 to 250 MiB an hour, up to the limit of 4 GiB. " +
			"Once fixed, it held 200 to 300 MiB over five hours.", "churn"},
	}},
	{"namespaces", "Memory for each namespace (Knative 0.12)", []Claim{
		{"The webhook started in 85 MB with 80 namespaces, and in 180 MB with 170. A watch of every Secret was the suspect.", "namespaces"},
	}},
	{"reviews", "Slow access reviews (Kyverno 1.1 and 1.2)", []Claim{
		{"A SelfSubjectAccessReview took 3 s, against 4 ms without the webhook, and clients timed out. " +
			"It was seen with a metrics API down, and while the webhook was crashing.", "reviews"},
	}},
}

// Names returns the names of all the incidents.
func Names() (names []string) {
	for _, incident := range incidents {
		names = append(names, incident.Name)
	}
	return names
}

// Select returns the incidents in a list with commas, or all if it is empty.
func Select(list string) ([]Incident, error) { return target.Choose(incidents, Names(), list) }
