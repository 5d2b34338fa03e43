package jobs

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/ledger"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// lastingFailures take about eight seconds. Work that has failed so often shows in its policy's status, and is handed on by the ledger.
const lastingFailures = 6

// The names of the entries in the book of failures.
const (
	failedTask    = "task"    // for a trigger's uid
	failedRequest = "request" // for a record's ID; the journal has the work
	failedSweep   = "sweep"   // for a namespace, or all
	stoppedLoop   = "loop"
	// owedCatchUp is for a policy whose triggers Stile may not list. Its status says that already.
	owedCatchUp = "catch-up"
)

// failure is work that keeps failing. It is part of a stored format.
type failure struct {
	Message string `json:"message,omitempty"`
	// The rest is what the work is.
	Trigger   kube.Reference `json:"trigger,omitzero"`
	Causes    cause          `json:"causes,omitempty"`
	Since     kube.Stamp     `json:"since,omitzero"`
	CatchesUp bool           `json:"catchesUp,omitempty"`
	// Generation is the policy's, for a loop.
	Generation int64 `json:"generation,omitempty"`
}

// noteFailure takes work that has failed so many times, and reports whether the ledger has it safe.
func (l *leader) noteFailure(tenant string, key ledger.Key, failures int, f failure) (isSafe bool) {
	known, isKnown := l.failed.Get(key)
	if failures < lastingFailures && !isKnown {
		return false
	}
	const mostBytes = 400
	f.Message = strings.ToValidUTF8(f.Message[:min(len(f.Message), mostBytes)], "")
	// A message may differ at each try, and is not worth a write.
	if same := (failure{known.Message, f.Trigger, f.Causes, f.Since, f.CatchesUp, f.Generation}); isKnown && same == known && failures%lastingFailures != 1 {
		return l.failed.IsSaved(key)
	}
	if l.failed.Put(tenant, key, f) != nil {
		l.Env.Dropped("failed_jobs")
		return false
	}
	return l.failed.IsSaved(key)
}

// retryDelay doubles, up to half a minute. When much is failing it grows further, so that five tries a second are enough for all.
func (l *leader) retryDelay(failures int) time.Duration {
	const first, usualLongest, perFailure = 250 * time.Millisecond, 30 * time.Second, 200 * time.Millisecond
	return min(first<<min(failures-1, 16), max(usualLongest, time.Duration(l.failed.Len())*perFailure))
}

// failures gives one for each policy that has any, the same for as long as it lasts.
func (l *leader) failures() (list []ledger.Failure) {
	for _, id := range l.failed.Policies() {
		entries := slices.DeleteFunc(l.failed.AllOf(id), func(e ledger.Entry[failure]) bool { return e.Note.Message == "" })
		if len(entries) > 0 {
			first := slices.MinFunc(entries, func(a, b ledger.Entry[failure]) int {
				return cmp.Or(cmp.Compare(a.Key.Trigger, b.Key.Trigger), cmp.Compare(a.Key.Name, b.Key.Name))
			})
			list = append(list, ledger.Failure{Policy: id, Message: first.Note.Message})
		}
	}
	slices.SortFunc(list, func(a, b ledger.Failure) int {
		return cmp.Or(cmp.Compare(a.Policy.String(), b.Policy.String()), cmp.Compare(a.Policy.Kind, b.Policy.Kind))
	})
	return list
}

// forgetFailures drops those of the policies that have no jobs any more, and the loops of those that have been edited.
func (l *leader) forgetFailures() {
	for _, id := range l.failed.Policies() {
		record, _ := l.Env.Policies.Record(id)
		hasJobs := record.Problem != nil || (record.Requirement != nil && record.Requirement.Jobs != nil)
		if loop, hasLoop := l.failed.Get(loopKeyOf(id)); hasLoop && loop.Generation != record.Generation {
			l.failed.Delete(loopKeyOf(id))
		}
		if hasJobs {
			continue
		}
		for _, e := range l.failed.AllOf(id) {
			l.failed.Delete(e.Key)
		}
	}
}

func loopKeyOf(id engine.PolicyID) ledger.Key { return ledger.Key{Policy: id, Name: stoppedLoop} }

// isNamespaceGone reports whether a write failed because its namespace is deleted, or is being deleted.
func isNamespaceGone(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "because it is being terminated") || (kube.IsAbsent(err) && strings.Contains(err.Error(), `namespaces "`)))
}
