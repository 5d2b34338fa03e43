package policycheck

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/lint"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// LintCluster gives the linter a cluster's kinds. failed hears of a definition that cannot be read.
func LintCluster(ctx context.Context, client *kube.Client, catalog *kube.Catalog, failed func(error)) *lint.Cluster {
	cluster := &lint.Cluster{Definition: func(kind lint.Kind) []byte {
		definition, err := client.Do(ctx, kube.Call{Path: kube.CustomResources.Path("", kind.Resource+"."+kind.Group)})
		if err != nil && !kube.IsNotFound(err) { // An aggregated API has none.
			failed(fmt.Errorf("the fields of %s are not checked: %w", kind.Kind, err))
		}
		return definition
	}}
	for _, served := range catalog.Served {
		cluster.Kinds = append(cluster.Kinds, lint.Kind{Group: served.Group, Version: served.Version, Kind: served.Kind, Resource: served.Name})
	}
	return cluster
}

// lintTimeout bounds what one policy can take from the requests that share its processor.
const lintTimeout = 500 * time.Millisecond

// lint words a policy's findings as warnings, the worst first, without those that the compiler has given.
func (a *Admitter) lint(ctx context.Context, object []byte, checked *Checked) (warnings []string) {
	// The API server cuts all warnings short once they pass 4 KiB.
	const most = 15
	ctx, cancel := context.WithTimeout(ctx, lintTimeout)
	defer cancel()
	var cluster *lint.Cluster
	if catalog := a.Catalog(); catalog != nil {
		cluster = LintCluster(ctx, a.Client, catalog, func(err error) { warnings = append(warnings, err.Error()) })
	}
	report, err := lint.Advise(ctx, []lint.File{{Name: "policy", Content: object}}, cluster)
	if err != nil {
		warnings = append(warnings, "there was no time to lint all of this policy; run stile lint")
	}
	findings := slices.DeleteFunc(report.Findings, func(f lint.Finding) bool { return f.Warning && slices.Contains(checked.warnedAt, f.Pointer) })
	for _, isWarning := range []bool{false, true} {
		for _, f := range findings {
			if f.Warning == isWarning {
				d := engine.Diagnostic{Pointer: f.Pointer, Message: "[" + f.ID + "] " + f.Message, Suggestion: f.Suggestion, Warning: true}
				warnings = append(warnings, describe(d))
			}
		}
	}
	if len(warnings) > most {
		warnings = append(warnings[:most], fmt.Sprintf("stile lint shows %d more", len(warnings)-most))
	}
	return warnings
}
