package bridge

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/stile-policy/stile/engine"
)

// recording is one call of the native engine, with all that it learnt from its
// caller. The conformance test replays it to compare the two builds.
type recording struct {
	Phase      string
	Attributes engine.Attributes
	// Variables are JSON texts, by "kind policy rule". Nil means no values file.
	Variables map[string]string
	Lookups   []recordedLookup
}

type recordedLookup struct {
	Query         engine.Query
	Answer, Error string
	Unavailable   bool
}

// recordedError has the text of the native host's error.
type recordedError struct {
	text        string
	unavailable bool
}

func (e *recordedError) Error() string { return e.text }

func (e *recordedError) Is(target error) bool {
	return e.unavailable && target == engine.ErrUnavailable
}

// Lookup implements [engine.Host].
func (r *recording) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	for _, l := range r.Lookups {
		if !reflect.DeepEqual(l.Query, query) {
			continue
		}
		if l.Error != "" {
			return engine.Data{}, &recordedError{l.Error, l.Unavailable}
		}
		return engine.ParseData([]byte(l.Answer))
	}
	return engine.Data{}, errors.New("the recording has no such look-up")
}

func (b *Bridge) replay(ctx context.Context, c *call) (any, error) {
	found, r := b.library.update(c.Policies, c.Exceptions), &c.Recording
	set := b.library.set
	run := map[string]func(context.Context, *engine.Request, engine.Options, *engine.Result){
		"mutate": set.Mutate, "validate": set.Validate, "apply": set.Apply,
	}[r.Phase]
	if run == nil {
		return nil, fmt.Errorf("there is no phase %.100q", r.Phase)
	}
	request, err := engine.NewRequest(r.Attributes)
	if err != nil {
		return nil, err
	}
	options := engine.Options{Host: r}
	if r.Variables != nil {
		options.Variables = func(policy *engine.Policy, rule string) (data engine.Data) {
			if text, given := r.Variables[policy.ID().Kind+" "+policy.ID().String()+" "+rule]; given && err == nil {
				data, err = engine.ParseData([]byte(text))
			}
			return data
		}
	}
	var result engine.Result
	run(ctx, request, options, &result)
	rules := []any{}
	for _, rule := range result.Rules() {
		policy := rule.Policy.ID().String()
		rule.Policy = nil
		rules = append(rules, map[string]any{"policy": policy, "result": rule})
	}
	return map[string]any{
		"diagnostics": found, "rules": rules,
		"object": string(result.Object()), "patch": string(result.Patch()), "review": string(result.AppendReview(nil)),
	}, err
}
