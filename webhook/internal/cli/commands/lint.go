package commands

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/lint"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/cluster/inventory"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/input/files"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

type lintOptions struct {
	readerFlags
	fix, showsExamples bool
	// problems are those of reading and writing, which are no findings.
	problems engine.Diagnostics
}

func newLintCommand() *cobra.Command {
	var o lintOptions
	command := &cobra.Command{
		Use:   "lint [PATH...]",
		Short: "Find policies that are valid but wrong",
		Long: `Lint checks policies against the schemas of the kinds that they match, and against each other.
The paths may also hold CustomResourceDefinitions. With --cluster, the kinds and their schemas
come from the cluster, and without paths, the policies do too.

It exits with 1 if a policy does not guard what it appears to, or if an input is broken.`,
		Example:           "  stile lint policies/ crds/\n  stile lint policies/ --fix\n  stile lint --cluster --output-format sarif > lint.sarif",
		ValidArgsFunction: manifestFiles,
		RunE:              o.run,
	}
	o.register(command, "use the cluster's kinds, and without paths, its policies", "text", "json", "sarif")
	command.Flags().BoolVar(&o.fix, "fix", false, "make the edits whose intent is clear, in place")
	command.Flags().BoolVar(&o.showsExamples, "examples", false, "print the resource that shows each finding, if there is one")
	return command
}

func (o *lintOptions) run(command *cobra.Command, paths []string) error {
	switch {
	case len(paths) == 0 && !o.inCluster:
		return errors.New("lint needs a path or --cluster")
	case o.fix && (len(paths) == 0 || slices.Contains(paths, files.Stdin)):
		return errors.New("--fix edits files, so it needs their paths")
	}
	ctx := command.Context()
	client, discovery, err := o.open(ctx)
	if err != nil {
		return err
	}
	inputs := o.read(command, paths)
	var kinds *lint.Cluster
	if client != nil {
		kinds = policycheck.LintCluster(ctx, client, discovery.Current(), func(err error) {
			o.problems = append(o.problems, engine.Diagnostic{Message: err.Error(), Warning: true})
		})
	}
	if len(paths) == 0 {
		if inputs, err = appendStored(ctx, inputs, client, discovery.Current()); err != nil {
			return err
		}
	}
	// One edit can uncover the next, as a mended kind does its fields.
	const mostRounds = 5
	found, err := lint.Check(ctx, inputs, kinds)
	fixed := 0
	for round := 0; o.fix && err == nil && round < mostRounds; round++ {
		edits := o.mend(inputs, found.Findings)
		if fixed += edits; edits == 0 {
			break
		}
		found, err = lint.Check(ctx, inputs, kinds)
	}
	if o.problems = slices.Compact(o.problems); err != nil {
		return err
	}
	kept, notes := withoutFragments(found.Findings, paths)
	found.Findings = kept
	if found.Policies+len(found.Findings)+len(o.problems) == 0 && len(paths) > 0 {
		o.problems = offline.Diagnose(errors.New("found no policy"))
	}
	o.problems = append(o.problems, notes...)
	return o.finish(command, found, fixed)
}

func (o *lintOptions) read(command *cobra.Command, paths []string) (inputs []lint.File) {
	names, err := files.Find(paths)
	o.problems = append(o.problems, offline.Diagnose(err)...)
	for _, name := range names {
		content, err := files.Read(name, command.InOrStdin())
		if o.problems = append(o.problems, offline.Diagnose(err)...); err == nil {
			inputs = append(inputs, lint.File{Name: files.Name(name), Content: content})
		}
	}
	return inputs
}

// appendStored gives each stored policy the lines that kubectl get -o yaml does.
func appendStored(ctx context.Context, inputs []lint.File, client *kube.Client, catalog *kube.Catalog) ([]lint.File, error) {
	err := inventory.StoredPolicies(ctx, client, catalog, func(served kube.Served, object []byte) {
		content := bytes.Clone(object)
		docs, _ := engine.ParseFile("", content) // The linter reports what cannot be read.
		name := path.Join(offline.InCluster, served.Kind)
		if len(docs) == 1 {
			name = path.Join(name, docs[0].Namespace(), docs[0].Name())
		}
		if typed, err := kube.WithType(object, served.APIVersion(), served.Kind); err == nil {
			if text, err := formats.ToYAML(typed); err == nil {
				content = text
			}
		}
		inputs = append(inputs, lint.File{Name: name, Content: content})
	})
	return inputs, err
}

// mend rewrites the files, and keeps inputs as they then are.
func (o *lintOptions) mend(inputs []lint.File, findings []lint.Finding) (fixed int) {
	byFile := map[string][]lint.Finding{}
	for _, f := range findings {
		byFile[f.Position.File] = append(byFile[f.Position.File], f)
	}
	for i, input := range inputs {
		if content, edits := lint.Fix(input, byFile[input.Name]); edits > 0 {
			err := files.Rewrite(input.Name, content)
			if o.problems = append(o.problems, offline.Diagnose(err)...); err == nil {
				inputs[i].Content, fixed = content, fixed+edits
			}
		}
	}
	return fixed
}

func (o *lintOptions) finish(command *cobra.Command, found lint.Report, fixed int) error {
	err := o.printDiagnostics(command, o.problems)
	switch out := command.OutOrStdout(); {
	case err != nil:
	case o.format == "json":
		err = formats.LintJSON(out, found, fixed)
	case o.format == "sarif":
		err = formats.LintSARIF(out, found)
	case found.Policies+len(found.Findings) > 0 || o.problems == nil:
		err = o.print(out, func(text *printer.Text) { text.Lint(found, fixed, o.showsExamples) })
	}
	if err == nil && (o.problems.Err() != nil || slices.ContainsFunc(found.Findings, func(f lint.Finding) bool { return !f.Warning })) {
		return exitError{1}
	}
	return err
}
