package registration

import (
	"context"
	"fmt"
	"net/http"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// One invalid expression makes the API server refuse a whole configuration. So
// each list of match conditions is first tried on its own, in a dry run, which
// has the very compiler that will run it say what is wrong.

// tryConditions gives the server's objection, or else an error if it could not be asked.
func (r *Registrar) tryConditions(ctx context.Context, conditions []kube.Condition) (objection, err error) {
	if len(conditions) == 0 {
		return nil, nil
	}
	p := plan{target: r.config.Target}
	trial := configuration{Meta: kube.Meta{Name: r.config.Target.Name + "-dry-run"}, Webhooks: []webhook{p.policyWebhook()}}
	trial.Webhooks[0].MatchConditions = conditions
	err = r.config.Client.Send(ctx, http.MethodPost, kube.ValidatingWebhooks.Path("", "")+"?dryRun=All", trial, nil)
	if kube.HasCode(err, http.StatusUnprocessableEntity) || kube.HasCode(err, http.StatusRequestEntityTooLarge) {
		return fmt.Errorf("the API server refuses the match conditions: %w", err), nil
	}
	return nil, err
}

// checkConditions notes in the plan whose conditions are invalid. Invalid ones
// in the ConfigMap are left out, which sends Stile more requests, never fewer.
func (r *Registrar) checkConditions(ctx context.Context, p *plan) error {
	verdicts := map[string]error{}
	objectionTo := func(conditions []kube.Condition) (objection, err error) {
		key := fmt.Sprintf("%q", conditions)
		objection, known := r.verdicts[key]
		if !known {
			objection, err = r.tryConditions(ctx, conditions)
		}
		verdicts[key] = objection
		return objection, err
	}
	objection, err := objectionTo(p.scope.MatchConditions)
	if objection != nil {
		r.config.Log.Error("the ConfigMap's matchConditions are left out", "error", objection)
		p.scope.MatchConditions = nil
	}
	p.invalid = map[*store.Requirement]error{}
	for i := 0; i < len(p.placements) && err == nil; i++ {
		if requirement := p.placements[i].Requirement; requirement.Webhook.MatchConditions != nil {
			p.invalid[requirement], err = objectionTo(conditionsOf(requirement.Webhook))
		}
	}
	if err == nil {
		r.verdicts = verdicts
	}
	return err
}

// CheckWebhook judges a new policy's webhook. Any replica may call it.
func (r *Registrar) CheckWebhook(ctx context.Context, webhook engine.Webhook) (warnings []string, refusal error) {
	if catalog := r.config.Discovery.Current(); catalog != nil {
		missing, _ := newFinder(catalog).missingKinds(webhook.Triggers)
		for _, kind := range missing {
			warnings = append(warnings, fmt.Sprintf("the cluster has no kind %s; the policy applies to it once it has", kind))
		}
	}
	refusal, err := r.tryConditions(ctx, conditionsOf(webhook))
	if err != nil {
		warnings = append(warnings, "the match conditions could not be checked: "+err.Error())
	}
	return warnings, refusal
}
