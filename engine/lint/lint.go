// Package lint finds policies that are valid but wrong. Like the engine, it
// compiles policies in CEL only in a program that imports engine/cel.
package lint

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
)

// File is YAML or JSON with policies, CustomResourceDefinitions or both. Its other documents are passed over.
type File struct {
	Name    string
	Content []byte
}

// Cluster is what a cluster knows of kinds.
type Cluster struct {
	// Kinds are all that exist there.
	Kinds []Kind
	// Definition, if set, gives the CustomResourceDefinition of a kind as JSON, or nil.
	Definition func(Kind) []byte
}

// Kind is a kind of object, in one version. Resource is its plural in a URL.
type Kind struct {
	Group, Version, Kind, Resource string
}

// Finding is one thing that is wrong. Its Message is the reason and its Suggestion the fix.
// Unless it is a Warning, the policy does not guard what it appears to.
type Finding struct {
	engine.Diagnostic
	// ID names the check, such as "unknown-field".
	ID string
	// Policy is zero for a file that cannot be read.
	Policy engine.PolicyID
	// Example, if set, shows the finding. Every error has one, unless it is the compiler's.
	Example *Example

	edit  edit
	claim claim
	// isCertain is set for the compiler's findings, which need no trial.
	isCertain bool
}

// Report is what [Check] finds.
type Report struct {
	// Findings are in the order of the files and their lines.
	Findings []Finding
	Policies int
	// Unchecked names the kinds that some rule matches, but whose fields are not known.
	Unchecked []string
}

// Check lints the policies of the files, each alone and all together. cluster may be nil.
// The only error is that of ctx, and the report then lacks some findings.
//
// It tries its findings on the engine, without any look-up. One that it cannot show there is a warning.
func Check(ctx context.Context, files []File, cluster *Cluster) (Report, error) {
	return checkFiles(ctx, files, cluster, false)
}

// Advise gives the findings that [Check] does, many times faster: it does not search for their examples. Without one, a finding may be only a warning.
func Advise(ctx context.Context, files []File, cluster *Cluster) (Report, error) {
	return checkFiles(ctx, files, cluster, true)
}

func checkFiles(ctx context.Context, files []File, cluster *Cluster, skipsExamples bool) (report Report, _ error) {
	all := &project{skipsExamples: skipsExamples, isStopped: func() bool { return ctx.Err() != nil }, catalog: newCatalog(cluster), settings: map[settingKey]*setters{}, unchecked: map[string]bool{}}
	docs, problems := make([][]*source.Document, len(files)), make([][]diag.Diagnostic, len(files))
	for i, file := range files {
		docs[i], problems[i] = source.Parse(file.Name, file.Content)
		for _, doc := range docs[i] {
			all.catalog.define(doc.Value)
		}
	}
	for i := range files {
		var found []Finding
		for _, d := range problems[i] {
			found = append(found, fromCompiler(d))
		}
		for _, doc := range docs[i] {
			if compile.IsPolicy(doc.Value) && ctx.Err() == nil {
				report.Policies++
				found = append(found, all.check(ctx, doc)...)
			}
		}
		sort.SliceStable(found, func(i, j int) bool {
			a, b := &found[i].Position, &found[j].Position
			return cmp.Or(a.Line-b.Line, a.Column-b.Column) < 0
		})
		report.Findings, docs[i] = append(report.Findings, found...), nil
	}
	report.Unchecked = slices.Sorted(maps.Keys(all.unchecked))
	return report, ctx.Err()
}

// project is what the policies of one run share.
type project struct {
	skipsExamples bool
	isStopped     func() bool
	catalog       *catalog
	settings      map[settingKey]*setters
	unchecked     map[string]bool
}
