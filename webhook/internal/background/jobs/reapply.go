package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/ledger"
	"github.com/stile-policy/stile/webhook/internal/background/work"
)

// reapply says what the rule would make of the last request that it generated for, if that had the trigger as it is now.
func (s *step) reapply(ctx context.Context) (outcome, error) {
	review, err := s.made.Body(ctx, s.remembered()[0].Key)
	if errors.Is(err, ledger.ErrLost) {
		return stillWanted, nil
	} else if err != nil {
		return stillWanted, err
	}
	asStored, err := s.withTrigger(review, func(map[string]any) any { return json.RawMessage(s.object) })
	if err != nil {
		return stillWanted, err
	}
	// Any other look-up, such as of the user's roles, gives an error, which counts as a match.
	results := s.Env.Match(ctx, s.Env.Policies.Current().All, asStored, engine.Options{Only: s.policy.id, Host: labelsHost{s.Env.Host}})
	switch {
	case len(s.job.among(results)) == 0:
		return unmatched, s.checkCurrent()
	case !s.causes.has(updated | updatedByJob | requested):
		return stillWanted, nil
	}
	// A condition may ask for a change. So the rule must be skipped both for one from the request's old object, and for one from its new.
	for _, member := range []string{"oldObject", "object"} {
		request, err := s.withTrigger(review, func(request map[string]any) any { return request[member] })
		if err != nil {
			return stillWanted, err
		}
		results, err := s.evaluate(ctx, request)
		work.ForgetResults(ctx)
		// A policy in CEL has no result if its conditions fail, and any other only if the user has lost a role.
		if results = s.job.among(results); err != nil || slices.ContainsFunc(results, applies) || (len(results) == 0 && !s.job.isCEL) {
			return stillWanted, err
		}
	}
	return skipped, nil
}

// withTrigger puts the stored trigger into a review. If that has an old object, old gives the one to put in its place.
func (s *step) withTrigger(review []byte, old func(request map[string]any) any) (*engine.Request, error) {
	review, err := editReview(review, func(request map[string]any) {
		if request["oldObject"] != nil {
			request["oldObject"] = old(request)
		}
		request["object"] = json.RawMessage(s.object)
	})
	request := new(engine.Request)
	return request, errors.Join(err, request.ParseReview(review))
}

// labelsHost answers only for a namespace's labels. Objects must not go because their author has since lost a role.
type labelsHost struct{ engine.Host }

func (h labelsHost) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	if query.Type != engine.QueryNamespaceLabels {
		return noHost{}.Lookup(ctx, query)
	}
	return h.Host.Lookup(ctx, query)
}
