package policyreport

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unique"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/serving/metrics"
)

// These bound the violations that are counted, at about 40 MiB.
const maxViolators, maxViolations = 200_000, 1_000_000

// violations counts the results in the reports that are not passes or skips. It remembers those of each
// object that has any, since the garbage collector may delete a report before the object is seen to go.
type violations struct {
	mu       sync.Mutex
	byObject map[string]violator // by uid
	counts   map[metrics.Violation]int
	total    int
	// round goes up with each scan.
	round int
	// isKnown is set once every report has been read.
	isKnown bool
}

type violator struct {
	namespace unique.Handle[string]
	results   []unique.Handle[metrics.Violation]
	round     int
}

func newViolations() *violations {
	return &violations{byObject: map[string]violator{}, counts: map[metrics.Violation]int{}}
}

// set replaces an object's results. It gives false if there is no room for them.
func (v *violations) set(object kube.Reference, entries []Entry) bool {
	var results []unique.Handle[metrics.Violation]
	for i := range entries {
		if e := &entries[i]; e.isTrouble() {
			violation := metrics.Violation{Policy: e.Policy, Rule: e.Rule, Result: string(e.Result)}
			if strings.Contains(e.Policy, "/") {
				violation = violation.Folded()
			}
			results = append(results, unique.Make(violation))
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.forget(object.UID)
	if results == nil || len(v.byObject) >= maxViolators || v.total+len(results) > maxViolations {
		return results == nil
	}
	v.byObject[object.UID] = violator{unique.Make(object.Namespace), results, v.round}
	v.total += len(results)
	for _, result := range results {
		v.counts[result.Value()]++
	}
	return true
}

func (v *violations) forget(uid string) {
	for _, result := range v.byObject[uid].results {
		v.total--
		v.counts[result.Value()]--
		if v.counts[result.Value()] == 0 {
			delete(v.counts, result.Value())
		}
	}
	delete(v.byObject, uid)
}

// beginRound comes before the reports are read, and [violations.dropUnseen] after.
func (v *violations) beginRound() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.round++
}

// dropUnseen forgets the objects that have no report any more, in those namespaces or in none.
func (v *violations) dropUnseen(namespaces []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for uid, o := range v.byObject {
		namespace := o.namespace.Value()
		if o.round < v.round && (namespace == "" || namespaces[0] == everywhere || slices.Contains(namespaces, namespace)) {
			v.forget(uid)
		}
	}
}

func (v *violations) publish() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.isKnown = true
}

// count notes what an object's report now holds, if this replica leads.
func (r *Reporter) count(object kube.Reference, entries []Entry) {
	if s := r.scanner.Load(); s != nil && !s.violations.set(object, entries) {
		r.env.Dropped("violations")
	}
}

// Violations gives false unless this replica leads, and has scanned the cluster.
func (r *Reporter) Violations() (counts map[metrics.Violation]int, objects int, ok bool) {
	if r == nil {
		return nil, 0, false
	}
	s := r.scanner.Load()
	if s == nil {
		return nil, 0, false
	}
	v := s.violations
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.counts), len(v.byObject), v.isKnown
}
