package offline

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// evaluation is the judging of one resource.
type evaluation struct {
	*Evaluator
	outcome   *Outcome
	operation engine.Operation
}

// phase is the method of [engine.Set] that a request goes to.
type phase func(*engine.Set, context.Context, *engine.Request, engine.Options, *engine.Result)

// policyByPolicy runs the background rules of a policy that mutates along with
// its mutations, because the engine runs them in no other way.
func (e evaluation) policyByPolicy(ctx context.Context) error {
	sets := e.singles()
	for i, policy := range e.ordered {
		if !policy.mutates() {
			continue
		}
		run := (*engine.Set).Mutate
		if policy.has(engine.RuleGenerate) || policy.has(engine.RuleMutateExisting) {
			run = (*engine.Set).Apply
		}
		if err := e.step(ctx, sets[i], run, e.valuesOf(policy), false); err != nil {
			return err
		}
	}
	for i, policy := range e.ordered { // Every validation sees the pinned digests.
		if policy.mutates() || !policy.ReadsImages() {
			continue
		}
		if err := e.step(ctx, sets[i], (*engine.Set).Mutate, e.valuesOf(policy), false); err != nil {
			return err
		}
	}
	for i, policy := range e.ordered {
		run := (*engine.Set).Apply
		if policy.mutates() {
			run = (*engine.Set).Validate
		}
		if err := e.step(ctx, sets[i], run, e.valuesOf(policy), true); err != nil {
			return err
		}
	}
	return nil
}

func (e evaluation) valuesOf(policy *Policy) Variables {
	return lookUp(e.resourceValues, policy.ID, e.outcome.Resource.ID.Name)
}

func lookUp(values map[scope]Variables, policy engine.PolicyID, name string) Variables {
	if found, ok := values[scope{policy.String(), name}]; ok {
		return found
	}
	return values[scope{policy.Name, name}]
}

var resultPool = sync.Pool{New: func() any { return new(engine.Result) }}

// step makes one request of the object as it now is, and records the results,
// those of validate rules only if validations is set.
func (e evaluation) step(ctx context.Context, set *engine.Set, run phase, own Variables, validations bool) error {
	variables := overlay(e.config.Values.Global, own, e.config.Overrides)
	if e.operation != "" {
		variables[operationKey] = string(e.operation)
	}
	presets := map[string]any{}
	variables.expandInto(presets)
	attributes, err := e.attributes(presets)
	if err != nil {
		return err
	}
	if attributes.Resource == "" {
		id := e.outcome.Resource.ID
		attributes.Resource, err = objects.ResourceName(ctx, e.host, cmp.Or(attributes.ParentAPIVersion, id.APIVersion), cmp.Or(attributes.ParentKind, id.Kind))
		if err != nil {
			return err
		}
	}
	request, err := engine.NewRequest(attributes)
	if err != nil {
		return err
	}
	host := *e.host
	if request.Summary().Operation == engine.Create && !e.config.Scan {
		host.Creating = e.outcome.Resource
	}
	options := engine.Options{Host: &host, Explain: e.config.Explain}
	var presetErr error
	if len(presets) > 0 || len(e.ruleValues) > 0 {
		options.Variables = func(policy *engine.Policy, rule string) engine.Data {
			data, err := e.presetsOf(policy.ID(), rule, presets)
			presetErr = cmp.Or(presetErr, err)
			return data
		}
	}
	result := resultPool.Get().(*engine.Result)
	defer resultPool.Put(result)
	defer result.Reset()
	run(set, ctx, request, options, result)
	e.record(result, validations)
	return presetErr
}

// attributes takes out of presets what describes the request itself.
func (e evaluation) attributes(presets map[string]any) (engine.Attributes, error) {
	request, _ := presets["request"].(map[string]any)
	// Any other operation, such as BACKGROUND, stays a variable.
	operation := operationOf(request["operation"])
	if operation != "" {
		delete(request, "operation")
	}
	attributes := e.host.Attributes(operation, e.outcome.Object, e.outcome.Resource.JSON)
	attributes.IsPayload = e.outcome.Resource.IsPayload
	if e.config.Scan { // A cluster's own scan shows no user.
		attributes.ShowAnonymous = false
	}
	for key, object := range map[string]*[]byte{"object": &attributes.Object, "oldObject": &attributes.OldObject} {
		if changes, ok := request[key].(map[string]any); ok && *object != nil {
			var err error
			if *object, err = mergeInto(*object, changes); err != nil {
				return attributes, err
			}
			delete(request, key)
		}
	}
	if len(request) == 0 {
		delete(presets, "request")
	}
	id := e.outcome.Resource.ID
	for _, entry := range e.config.Values.Subresources {
		if sub := entry.Subresource; sub.Kind == id.Kind && APIVersion(sub.Group, sub.Version) == id.APIVersion {
			_, attributes.Subresource, _ = strings.Cut(sub.Name, "/")
			attributes.ParentAPIVersion, attributes.ParentKind = APIVersion(entry.Parent.Group, entry.Parent.Version), entry.Parent.Kind
			attributes.Resource = entry.Parent.Name
			break
		}
	}
	return attributes, nil
}

// presetsOf lays a rule's own values over those of the request. A controller
// rule has the values given under its own name, or else under its Pod rule's.
func (e evaluation) presetsOf(policy engine.PolicyID, rule string, shared map[string]any) (engine.Data, error) {
	own := lookUp(e.ruleValues, policy, rule)
	if kind := e.outcome.Resource.ID.Kind; kind != "Pod" {
		if values := lookUp(e.ruleValues, policy, ControllerRuleName(rule, kind == "CronJob")); values != nil {
			own = values
		}
	}
	if len(own) == 0 && len(shared) == 0 {
		return engine.Data{}, nil
	}
	presets := map[string]any{}
	for key, value := range shared {
		setPath(presets, []string{key}, value)
	}
	own.expandInto(presets)
	return toData(presets)
}

// ControllerRuleName returns the name under which a Pod rule runs on a controller.
func ControllerRuleName(rule string, cronJob bool) string {
	const longest = 63
	name := "autogen-" + rule
	if cronJob {
		name = "autogen-cronjob-" + rule
	}
	return name[:min(len(name), longest)]
}

func (e evaluation) record(from *engine.Result, validations bool) {
	e.outcome.Trace = append(e.outcome.Trace, from.Trace()...)
	for i, rule := range from.Rules() {
		if rule.Type == engine.RuleValidate && !validations {
			continue
		}
		result := Result{RuleResult: rule, Policy: e.policies[rule.Policy]}
		if e.config.Scan {
			result.Message = rule.PublicMessage()
		}
		if rule.Type == engine.RuleMutate && !e.config.Scan {
			result.Object = from.ObjectAfter(i)
			e.outcome.Object = result.Object
		} else if rule.Status == engine.StatusFail && (result.Policy.unscored || e.config.AuditWarn && !rule.Denies) {
			result.Status = StatusWarn
		} else if rule.Status == engine.StatusError && rule.Type == engine.RuleGenerate && e.config.GenerateWarns {
			result.Status = StatusWarn
		}
		e.outcome.Results = append(e.outcome.Results, result)
	}
	if e.readsImages && !e.config.Scan && len(from.Patch()) > 0 {
		if object := from.Object(); !decode.SameJSON(object, e.outcome.Object) {
			e.outcome.Object, e.outcome.IsPinned = object, true
		}
	}
}
