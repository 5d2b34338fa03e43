package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
)

const (
	maxOutcomes   = 500
	maxViolations = 100
	// maxOutcomesBytes leaves room in a reply for its diagnostics.
	maxOutcomesBytes = maxReplyBytes / 2
)

// scene is the panes of a call, read.
type scene struct {
	found     report
	resources []*resource
	operation engine.Operation
	host      *host
}

func (b *Bridge) read(ctx context.Context, c *call) (*scene, error) {
	switch c.Operation {
	case "", engine.Create, engine.Update, engine.Delete, engine.Connect:
	default:
		return nil, fmt.Errorf("there is no operation %.100q", c.Operation)
	}
	s := &scene{found: b.library.update(c.Policies, c.Exceptions), operation: cmp.Or(c.Operation, engine.Create)}
	current, olds := readResources(c, &s.found)
	s.resources = pair(current, olds)
	cluster := objects.Cluster{Objects: current}
	s.found.add(cluster.FillGlobals(ctx, current)...)
	lookups, images := readLookups(c.Lookups, &s.found)
	s.host = &host{objects.NewHost(cluster, c.User), lookups, images, c.NamespaceLabels}
	return s, nil
}

type evaluateReply struct {
	Diagnostics report            `json:"diagnostics"`
	Outcomes    []json.RawMessage `json:"outcomes"`
}

func (b *Bridge) evaluate(ctx context.Context, c *call) (*evaluateReply, error) {
	s, err := b.read(ctx, c)
	if err != nil {
		return nil, err
	}
	outcomes, size := []json.RawMessage{}, 0
	var result engine.Result
	for _, r := range s.resources {
		request, err := s.request(ctx, r)
		if err != nil {
			s.found.add(r.Doc.Errorf("", "%v", err))
			continue
		}
		b.library.set.Apply(ctx, request, engine.Options{Host: s.host, Explain: c.Explain}, &result)
		text := mustMarshal(b.outcome(r, request.Summary(), &result))
		if size += len(text); size > maxOutcomesBytes || len(outcomes) == maxOutcomes {
			s.found.add(r.Doc.Errorf("", "the results from here on are left out: a reply holds %d resources and %d MiB", maxOutcomes, maxOutcomesBytes>>20))
			break
		}
		outcomes = append(outcomes, text)
	}
	return &evaluateReply{s.found, outcomes}, nil
}

func (b *Bridge) outcome(r *resource, request engine.RequestSummary, result *engine.Result) *outcome {
	object, root := r.subject()
	o := &outcome{
		APIVersion: textAt(object, "apiVersion"), Kind: request.Kind, Namespace: request.Namespace, Name: request.Name,
		Operation: request.Operation, Place: placeOf(r.Doc.Position("")), Allowed: result.Allowed(),
		Rules: []ruleResult{}, Before: toYAML(object), Patch: string(result.Patch()), Trace: result.Trace(),
	}
	if o.After = o.Before; o.Patch != "" {
		o.After = jsonToYAML(result.Object())
	}
	webhook := ""
	for _, rule := range result.Rules() {
		if rule.Denies && webhook == "" {
			webhook = webhookOf(rule.Policy, rule.Type)
		}
		source := b.library.sources[rule.Policy]
		written := source.rule(rule.Rule)
		out := ruleResult{
			Policy: rule.Policy.ID().String(), Rule: rule.Rule, Type: rule.Type, Status: rule.Status, Message: rule.Message,
			Denies: rule.Denies, Audit: rule.Audit, Place: source.place(written.pointer),
			Target: jsonToYAML(rule.Target), PatchedTarget: jsonToYAML(rule.PatchedTarget),
		}
		for _, v := range rule.Violations[:min(len(rule.Violations), maxViolations)] {
			out.Violations = append(out.Violations, violation{
				v.Path, v.Found, v.Expected, placeOf(r.Doc.Position(root + v.Path)), source.place(written.locate(v)),
			})
		}
		for _, generated := range rule.Generated {
			out.Generated = append(out.Generated, jsonToYAML(generated))
		}
		o.Rules = append(o.Rules, out)
	}
	o.Kubectl = kubectlOutput(o, result.AppendReview(nil), webhook)
	return o
}
