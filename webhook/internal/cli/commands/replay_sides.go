package commands

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/replay"
	"github.com/stile-policy/stile/webhook/internal/cluster/inventory"
	"github.com/stile-policy/stile/webhook/internal/cluster/lookup"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

type replaySides struct {
	before, after *replay.Side
	// eachStored yields the cluster's objects of the kinds that either side matches.
	eachStored    func(yield func([]byte)) error
	closeRegistry func()
}

func (o *replayOptions) loadSides(command *cobra.Command) (sides replaySides, err error) {
	ctx := command.Context()
	registry, err := o.registry.choice(command)
	if err != nil {
		return sides, err
	}
	client, discovery, err := o.open(ctx)
	if err != nil {
		return sides, err
	}
	loader := offline.Loader{Source: offline.Disk{Stdin: command.InOrStdin()}}
	before, after, shared := loader.Holdings(o.before...), loader.Holdings(o.after...), loader.Resources(o.lookups...)
	before.Objects, after.Objects = append(before.Objects, shared...), append(after.Objects, shared...)
	if len(before.Policies)+len(after.Policies) == 0 && !loader.Failed() {
		return sides, errors.New("found no policy")
	}
	if o.before == nil {
		if before.Policies, err = storedPolicies(ctx, &loader, client, discovery.Current()); err != nil {
			return sides, err
		}
		before.Policies = slices.DeleteFunc(before.Policies, func(p *offline.Policy) bool {
			return p.IsException() && (!o.exceptionNamespaces.Has(p.ID.Namespace) || loader.HasLapsed(p.Doc))
		})
		after.Policies = slices.Concat(before.Policies, after.Policies) // Of two with one name, the last wins.
	}
	problems := slices.DeleteFunc(loader.Diagnostics, func(d engine.Diagnostic) bool { return d.Warning })
	all := slices.Concat(before.Policies, after.Policies)
	if err := o.printDiagnostics(command, append(problems, o.blindSpots(all, slices.Concat(before.Objects, after.Objects))...)); err != nil || len(problems) > 0 {
		return sides, errors.Join(err, exitError{exitTrouble})
	}
	var live engine.Host
	if client != nil {
		live, sides.eachStored = connectSides(ctx, client, discovery, all)
	}
	// The sides share their answers, so that a tag that moves meanwhile makes no difference.
	var both offline.Cluster
	both.Objects = slices.Concat(after.Objects, before.Objects)
	sides.closeRegistry = both.OpenRegistry(registry, client)
	sides.before, sides.after = replay.NewSide(before, live, both.Registry), replay.NewSide(after, live, both.Registry)
	return sides, nil
}

// blindSpots warns, once each, of what would have rules pass over requests that a cluster would show them.
func (o *replayOptions) blindSpots(policies []*offline.Policy, objects []*offline.Resource) (warnings engine.Diagnostics) {
	warn := func(applies func(*offline.Policy) bool, message, suggestion string) {
		if i := slices.IndexFunc(policies, applies); i >= 0 {
			warnings = append(warnings, engine.Diagnostic{Message: policies[i].ID.String() + message, Suggestion: suggestion, Warning: true})
		}
	}
	if !o.inCluster {
		if !slices.ContainsFunc(objects, func(r *offline.Resource) bool { return r.ID.Kind == "Namespace" }) {
			warn((*offline.Policy).ReadsNamespaces, " reads namespaces, and here they have no labels", "name a dump of them with --resource, or add --cluster")
		}
		warn(func(p *offline.Policy) bool { return p.Asks(engine.QueryRoles) }, " reads the user's roles, and here no user has any", "add --cluster")
	}
	if !o.registry.enabled {
		warn((*offline.Policy).ReadsImages, " reads images, and here no registry is reached", "add --registry")
	}
	warn(func(p *offline.Policy) bool {
		return p.ID.Group == "kyverno.io" && p.Compiled().Webhook().MatchConditions != nil
	},
		" is left out: only the API server can judge its webhook's matchConditions", "")
	return warnings
}

func connectSides(ctx context.Context, client *kube.Client, discovery *kube.Discovery, policies []*offline.Policy) (engine.Host, func(func([]byte)) error) {
	host := lookup.ForCommand(ctx, client, discovery, offline.QueriesOf(policies))
	var triggers []engine.Trigger
	for _, policy := range policies {
		triggers = append(triggers, policy.Compiled().Webhook().Triggers...)
	}
	return host, func(yield func([]byte)) error {
		return inventory.Objects(ctx, client, discovery, slices.DeleteFunc(triggers, kindmatch.IsWildcard), inventory.Scope{}, func(_ *kube.Meta, object []byte) { yield(object) })
	}
}
