// Package scan scans a cluster or a dump of one, and reports only what fails.
package scan

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cluster/inventory"
	"github.com/stile-policy/stile/webhook/internal/cluster/lookup"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Input says what to scan, and by what.
type Input struct {
	// Policies are paths. Without any, the stored policies are used.
	Policies []string
	// Client is set for a cluster, and Dump otherwise.
	Client              *kube.Client
	Dump                []string
	Namespace           string
	ExceptionNamespaces policycheck.Namespaces
	Stdin               io.Reader
	// Registry is nil unless registries may be reached.
	Registry *offline.Registry
}

type scan struct {
	Input
	loader offline.Loader
	config offline.Config
	run    formats.Run
	report formats.Report
	// err is the first of the report's, or of a spool's.
	err error
}

// Run scans, and adds what fails to a report. Whatever is wrong with the input is among the result's diagnostics.
func Run(ctx context.Context, input Input, report formats.Report) (formats.Run, error) {
	s := scan{Input: input, loader: offline.Loader{Source: offline.Disk{Stdin: input.Stdin}}, config: offline.Config{Scan: true}, report: report}
	s.run.Counts = offline.Counts{}
	if len(input.Policies) > 0 {
		for _, policy := range s.loader.Policies(input.Policies...) {
			s.add(policy)
		}
	}
	if s.Client != nil {
		s.scanCluster(ctx)
	} else {
		s.scanDump(ctx)
	}
	s.run.Diagnostics = s.loader.Diagnostics
	return s.run, s.err
}

func (s *scan) add(policy *offline.Policy) {
	switch {
	case policy == nil:
	case policy.IsException():
		s.config.Exceptions = append(s.config.Exceptions, policy)
	case policy.Scanned() != nil || policy.IsBinding():
		s.config.Policies = append(s.config.Policies, policy)
	}
}

// addStored takes a stored policy unless files were named, and a stored exception if the server would.
func (s *scan) addStored(stored *offline.Resource) {
	isException := stored.ID.Kind == "PolicyException"
	if strings.Contains(stored.ID.APIVersion, "kyverno.io/") && stored.Doc.IsPolicy() &&
		(isException && s.ExceptionNamespaces.Has(stored.ID.Namespace) && !s.loader.HasLapsed(stored.Doc) || !isException && len(s.Policies) == 0) {
		s.add(s.loader.StoredPolicy(stored.Doc))
	}
}

// newEvaluator is nil if there is nothing to judge by.
func (s *scan) newEvaluator() *offline.Evaluator {
	s.config.Policies = s.loader.Distinct(s.config.Policies)
	s.run.Policies = len(s.config.Policies)
	if s.run.Policies > 0 {
		return offline.NewEvaluator(s.config)
	}
	if !s.loader.Failed() {
		s.loader.Report(engine.Diagnostic{Message: "found no policy that runs in a background scan", Suggestion: "name policy files with validate rules and background: true"})
	}
	return nil
}

func (s *scan) scanDump(ctx context.Context) {
	resources := s.loader.NewResourceSet()
	defer resources.Close()
	resources.AddFiles(offline.Disk{Stdin: s.Stdin}.Open, s.Dump...)
	resources.Complete(&s.config.Cluster)
	if resources.Len() == 0 && !s.loader.Failed() {
		s.loader.Report(engine.Diagnostic{Message: "found no resource"})
	}
	for _, resource := range resources.Held() {
		s.addStored(resource)
	}
	s.loader.FillGlobalEntries(ctx, &s.config.Cluster, resources.Held())
	stop := s.config.Cluster.OpenRegistry(s.Registry, nil)
	defer stop()
	evaluator := s.newEvaluator()
	if evaluator == nil {
		return
	}
	requireNamespace, inScope := s.namespaceCheck(), 0
	s.err = resources.Batches(ctx, func(batch []*offline.Resource) error {
		batch = slices.DeleteFunc(batch, func(r *offline.Resource) bool { return s.Namespace != "" && r.ID.Namespace != s.Namespace })
		inScope += len(batch)
		for _, outcome := range evaluator.EvaluateAll(ctx, batch, engine.Create) {
			requireNamespace(outcome.Resource)
			if len(outcome.Results) > 0 || !outcome.Resource.Doc.IsPolicy() {
				s.keep(outcome)
			}
		}
		return s.err
	})
	if inScope == 0 && s.Namespace != "" {
		s.loader.Report(engine.Diagnostic{Message: fmt.Sprintf("the dump has no object in the namespace %q", s.Namespace)})
	}
}

// namespaceCheck keeps a policy that selects namespaces by their labels from silently passing
// over those that the dump lacks. The check reports the first resource in such a namespace.
func (s *scan) namespaceCheck() func(*offline.Resource) {
	known := map[string]bool{"": true}
	for _, object := range s.config.Cluster.Objects {
		if object.ID.IsNamespace() {
			known[object.ID.Name] = true
		}
	}
	isNeeded := slices.ContainsFunc(s.config.Policies, (*offline.Policy).ReadsNamespaces)
	return func(resource *offline.Resource) {
		if !isNeeded || known[resource.ID.Namespace] || resource.Doc.IsPolicy() {
			return
		}
		d := resource.Doc.Errorf("", "the dump lacks the Namespace %q, which a policy reads", resource.ID.Namespace)
		d.Suggestion = "dump the namespaces too"
		s.loader.Report(d)
		isNeeded = false
	}
}

func (s *scan) scanCluster(ctx context.Context) {
	discovery := kube.NewDiscovery(s.Client)
	_, err := discovery.Refresh(ctx)
	if err == nil && s.Namespace != "" {
		// Whoever may not read the namespace may still list what is in it.
		if _, absent := s.Client.GetMeta(ctx, kube.Namespaces, kube.Key{Name: s.Namespace}); kube.IsAbsent(absent) {
			err = absent
		}
	}
	if err == nil && (len(s.Policies) == 0 || len(s.ExceptionNamespaces) > 0) {
		err = inventory.StoredPolicies(ctx, s.Client, discovery.Current(), func(_ kube.Served, object []byte) {
			for _, stored := range s.loader.StoredResource(bytes.Clone(object)) {
				s.addStored(stored)
			}
		})
	}
	if s.loader.Report(offline.Diagnose(err)...); err != nil {
		return
	}
	s.config.Cluster.Live = lookup.ForCommand(ctx, s.Client, discovery, offline.QueriesOf(s.config.Policies))
	stop := s.config.Cluster.OpenRegistry(s.Registry, s.Client)
	defer stop()
	var triggers []engine.Trigger
	for _, policy := range s.config.Policies {
		triggers = append(triggers, policy.Scanned()...)
	}
	evaluator := s.newEvaluator()
	if evaluator == nil {
		return
	}
	if slices.ContainsFunc(triggers, kindmatch.IsWildcard) {
		s.loader.Warn(engine.Diagnostic{Message: "the kinds that only a wildcard names are not scanned"})
	}
	err = inventory.Objects(ctx, s.Client, discovery, slices.DeleteFunc(triggers, kindmatch.IsWildcard), inventory.Scope{Namespace: s.Namespace}, func(_ *kube.Meta, object []byte) {
		for _, resource := range s.loader.StoredResource(object) {
			s.keep(evaluator.Evaluate(ctx, resource, engine.Create))
		}
	})
	s.loader.Report(offline.Diagnose(err)...)
}

// keep counts every result, and reports an object only if something is wrong with it.
func (s *scan) keep(outcome *offline.Outcome) {
	s.run.Objects++
	s.run.Counts.Add(outcome)
	outcome.Results = slices.DeleteFunc(outcome.Results, func(r offline.Result) bool { return r.Status == engine.StatusPass || r.Status == engine.StatusSkip })
	if s.err == nil && (len(outcome.Results) > 0 || outcome.Err != nil) {
		s.err = s.report.Add(outcome)
	}
}
