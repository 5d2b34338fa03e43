package imageset

import "github.com/stile-policy/stile/engine/internal/run/eval"

// An ImageValidatingPolicy can require that some policy has verified each of its images. This file keeps the record.

// Check is the best that verifying an image has come to.
type Check uint8

// The checks, from the worst to the best.
const (
	NotChecked Check = iota
	Failed
	Undecided // by an outage
	Verified
)

// check has the policy's namespace, since a tenant's policy cannot vouch to the cluster's.
type check struct{ image, namespace string }

// NoteCheck records what the running policy found.
func NoteCheck(s eval.Session, image string, result Check) {
	m, key := memoryOf(s), check{image, s.Policy().ID.Namespace}
	if m.checks == nil {
		m.checks = map[check]Check{}
	}
	m.checks[key] = max(m.checks[key], result)
}

// BestCheck gives what the policies of the cluster, and those of a namespace, have found.
func BestCheck(s eval.Session, image, namespace string) Check {
	checks := memoryOf(s).checks
	return max(checks[check{image, ""}], checks[check{image, namespace}])
}
