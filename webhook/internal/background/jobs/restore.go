package jobs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/background/ledger"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// madeNote says that a rule has generated synchronized objects for a trigger. It is part of a stored format.
type madeNote struct {
	Rule    string         `json:"rule,omitempty"`
	Trigger kube.Reference `json:"trigger"`
	Objects int            `json:"objects"`
	// Order is set if only a request can make them again. It is the journal's, and the entry's body is the review.
	Order uint64 `json:"order,omitempty"`
}

func (r *run) tenant() string { return cmp.Or(r.policy.id.Namespace, r.trigger.Namespace) }

// noteMade lets objects come back that are deleted while no leader watches. Without room for it, they do when the trigger changes.
func (r *run) noteMade(j *job, wanted []generate.Wanted) {
	key := ledger.Key{Policy: r.policy.id, Trigger: r.trigger.UID, Name: j.Name}
	if r.made.Put(r.tenant(), key, madeNote{Rule: j.Name, Trigger: r.trigger, Objects: len(wanted)}) != nil {
		r.Env.Dropped("ledger")
	}
}

// remember keeps a request for as long as its objects are synchronized. A later one that asks for the same objects takes its place.
func (r *run) remember(ctx context.Context, j *job, wanted []generate.Wanted, order uint64, review []byte) error {
	places := sha256.New()
	for _, w := range wanted {
		if !j.isCEL || !j.hasStoredTriggers { // Such a policy keeps only what the last request names.
			fmt.Fprintln(places, w.Place)
		}
	}
	key := ledger.Key{Policy: r.policy.id, Trigger: r.trigger.UID, Name: fmt.Sprintf("%s/%.8x", j.Name, places.Sum(nil))}
	if known, _ := r.made.Get(key); known.Order > order {
		return nil
	}
	body, err := editReview(review, func(request map[string]any) {
		for _, member := range []string{"object", "oldObject"} {
			object, _ := request[member].(map[string]any)
			metadata, _ := object["metadata"].(map[string]any)
			delete(metadata, "managedFields") // They are often half of it.
		}
	})
	if err != nil {
		return err
	}
	return r.made.PutWithBody(ctx, r.tenant(), key, madeNote{j.Name, r.trigger, len(wanted), order}, body)
}

// remembered gives the step's entries that have a request, the newest first.
func (s *step) remembered() []ledger.Entry[madeNote] {
	entries := slices.DeleteFunc(slices.Clone(s.noted), func(e ledger.Entry[madeNote]) bool { return e.Note.Order == 0 })
	slices.SortFunc(entries, func(a, b ledger.Entry[madeNote]) int { return cmp.Compare(b.Note.Order, a.Note.Order) })
	return entries
}

// lacksObjects reports whether some that the job has made are known to be gone.
func (s *step) lacksObjects() bool {
	count := 0
	for _, e := range s.noted {
		count += e.Note.Objects
	}
	return count > len(s.generated) && s.index.HasListed(s.resourcesOf(s.job, s.Env.Discovery.Current()))
}

// restore runs the job, as it is now, for the requests that it has generated for. isWhole is set if wanted is all that they ask for.
func (s *step) restore(ctx context.Context) (wanted []generate.Wanted, isWhole bool, err error) {
	options := s.optionsFor(s.job, s.causes, false)
	options.OnlyKnown, options.Skip = false, map[work.Place]bool{}
	if s.job.Varies && !s.causes.has(^checks) { // It would come out differently at each check.
		if options.Update = false; !s.lacksObjects() {
			return nil, false, nil
		}
	}
	isWhole = true
	for _, e := range s.remembered() {
		more, isComplete, failure := s.restoreFrom(ctx, e.Key, options)
		isSuperseded := isComplete && !slices.ContainsFunc(more, func(w generate.Wanted) bool { return !options.Skip[w.Place] })
		isTakenOver := isComplete && s.object == nil && !slices.ContainsFunc(s.index.Of(s.trigger.UID), func(o generate.Object) bool { return o.Owner == s.job.owner })
		if isSuperseded || isTakenOver || errors.Is(failure, ledger.ErrLost) || (s.object == nil && isNamespaceGone(failure)) {
			s.made.Delete(e.Key)
			failure = nil
		}
		for _, w := range more {
			options.Skip[w.Place] = true
		}
		wanted, isWhole, err = append(wanted, more...), isWhole && isComplete, cmp.Or(err, failure)
	}
	return wanted, isWhole, err
}

func (s *step) restoreFrom(ctx context.Context, key ledger.Key, options *generate.Options) (_ []generate.Wanted, isComplete bool, _ error) {
	review, err := s.made.Body(ctx, key)
	if err != nil {
		return nil, false, err
	}
	request, err := parseRecorded(review)
	if err := cmp.Or(err, work.Charge(ctx, review)); err != nil {
		return nil, false, err
	}
	results, err := s.evaluate(ctx, request)
	results = s.job.among(results)
	if err != nil || len(results) == 0 || results[0].Status == engine.StatusSkip {
		return nil, false, err
	}
	defer work.ForgetResults(ctx)
	s.followsSources = true
	wanted, err := s.generate(ctx, s.job, &results[0], options)
	if s.hasLostSource(&results[0]) {
		s.warn(s.job, err)
		return wanted, false, s.prune(ctx, sourceMissing, wanted)
	}
	return wanted, err == nil, err
}
