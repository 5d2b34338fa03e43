package jobs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/events"
	"github.com/stile-policy/stile/webhook/internal/background/policyreport"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// mutate writes each target that a rule changes, once. A target that has changed since it was read is a conflict.
func (r *run) mutate(ctx context.Context, j *job, results []engine.RuleResult) (err error) {
	for i := range results {
		result := &results[i]
		switch {
		case result.Status == engine.StatusError:
			err = cmp.Or[error](err, &ruleError{result.PublicMessage(), r.host.Failure})
		case result.Status == engine.StatusPass && !bytes.Equal(result.Target, result.PatchedTarget):
			if key := fmt.Sprintf("%s %v", j.Name, result.Origins[0]); !r.done[key] {
				failure := r.withoutSecret(r.writeTarget(ctx, j, result), result.Origins[0].Kind)
				r.done[key], err = failure == nil, cmp.Or(err, failure)
				clear(r.results) // The next rule must see the change.
				work.ForgetResults(ctx)
			}
		}
	}
	return err
}

func (r *run) writeTarget(ctx context.Context, j *job, result *engine.RuleResult) error {
	origin := result.Origins[0]
	target := kube.Reference{APIVersion: origin.APIVersion, Kind: origin.Kind, Namespace: origin.Namespace, Name: origin.Name, UID: origin.UID}
	served, err := r.servedOf(ctx, origin)
	if err != nil {
		return err
	}
	var before, after kube.Object
	switch err := errors.Join(json.Unmarshal(result.Target, &before), json.Unmarshal(result.PatchedTarget, &after)); {
	case err != nil:
		return fmt.Errorf("%s: %w", target, err)
	case r.policy.id.Namespace != "" && (!served.Namespaced || target.Namespace != r.policy.id.Namespace):
		return fmt.Errorf("%s is outside the policy's namespace", target)
	case before.Meta.ResourceVersion == "" || before.Meta.ResourceVersion != after.Meta.ResourceVersion || before.Meta.UID != after.Meta.UID:
		return fmt.Errorf("%s: a target must keep its uid and its resourceVersion", target)
	}
	_, err = r.Writer.Write(ctx, http.MethodPut, served.Resource, target.Key(), origin.Subresource, result.PatchedTarget)
	if kube.IsAbsent(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", target, err)
	}
	target = served.Reference(target.Key(), target.UID)
	if r.Env.Events.Wants(events.Mutated) {
		r.Env.Events.Record(r.topic(j, target, events.Applied, events.Mutated), r.trigger, "mutated by the policy "+r.policy.id.String())
	}
	if !j.isCEL { // A scan reports on the others.
		entry := policyreport.EntryOf(result)
		entry.Properties["patched-target"] = describe(target)
		r.Reports.Note(target, before.Meta.ResourceVersion, []policyreport.Entry{entry})
	}
	return nil
}

// servedOf finds the resource of a target, which for a Scale is the one that the rule names.
func (r *run) servedOf(ctx context.Context, origin engine.Origin) (*kube.Served, error) {
	if served, isPart := r.host.parents[origin.UID]; isPart && origin.Subresource != "" {
		return served, nil
	}
	return r.Env.Served(ctx, origin.APIVersion, origin.Kind)
}
