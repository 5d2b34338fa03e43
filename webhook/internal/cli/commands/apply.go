package commands

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/input/spool"
)

type applyOptions struct {
	input        applyInput
	output       applyOutput
	registry     registryAccess
	auditWarn    bool
	warnExitCode int
	warnNoPass   bool
}

func newApplyCommand() *cobra.Command {
	var o applyOptions
	command := &cobra.Command{
		Use:   "apply POLICY... --resource FILE",
		Short: "Judge and mutate resources by policies",
		Long: `Apply mutates each resource by the policies and validates what comes out, as a
cluster would. Policies and resources are files, folders, Git URLs, or - for
standard input.

It exits with 1 if a rule fails, a rule gives an error, or an input is broken.`,
		Example: `  stile apply policies/ --resource deployment.yaml
  helm template ./chart | stile apply policies/ --resource -
  stile apply policy.yaml -r pod.yaml --set request.operation=UPDATE --explain
  stile apply https://example.com/team/policies/pods --git-branch main -r pod.yaml
  stile apply signed-images.yaml -r pod.yaml --registry
  stile apply policies/ --cluster --namespace shop
  stile apply policies/ -r manifests/ --output-format sarif > stile.sarif
  stile apply policies/ -r pod.yaml --stdin | kubectl apply -f -`,
		ValidArgsFunction: manifestFiles,
		RunE:              o.run,
	}
	o.input.register(command)
	o.output.register(command)
	o.registry.register(command)
	flags := command.Flags()
	flags.BoolVar(&o.auditWarn, "audit-warn", false, "count a failure of an Audit rule as a warning")
	flags.IntVar(&o.warnExitCode, "warn-exit-code", 0, "the exit `status` if there are warnings but no failures or errors")
	flags.BoolVar(&o.warnNoPass, "warn-no-pass", false, "exit with --warn-exit-code if no rule passed")
	complete(command, "warn-exit-code", cobra.NoFileCompletions)
	alwaysOn(command, "continue-on-fail", "continue-on-error")
	acceptLogFlags(command)
	acceptTuningFlags(command)
	refuseFor(command, "the Envoy and HTTP modes", nil, []string{"envoy-payload", "http-payload"})
	return command
}

func (o *applyOptions) run(command *cobra.Command, policyPaths []string) error {
	o.input.policies = policyPaths
	if err := checkRefused(command); err != nil {
		return err
	}
	o.input.dropEmptyItems(command)
	if err := errors.Join(o.input.check(), o.output.check(), o.check()); err != nil {
		return err
	}
	o.input.cluster.warnIfOff(command)
	registry, err := o.registry.choice(command)
	if err != nil {
		return err
	}
	if err := o.input.git.clone(command, o.input.pathLists()...); err != nil {
		return err
	}
	progress := printer.StartProgress(command.ErrOrStderr(), "Reading files", 0)
	work := o.input.load(command.Context(), command.InOrStdin())
	defer work.resources.Close()
	progress.Stop()
	if err := o.output.printDiagnostics(command, work.diagnostics); err != nil {
		return err
	}

	work.config.AuditWarn, work.config.GenerateWarns, work.config.Explain = o.auditWarn, true, o.output.explain
	stop := work.config.Cluster.OpenRegistry(registry, o.input.cluster.client)
	defer stop()
	var results spool.File
	defer results.Close()
	report := o.output.newReport(command, &results)
	objects := newObjectWriter(&o.output, work.config.Policies)
	defer objects.close()
	run, err := judge(command, work, report, objects)
	if err != nil {
		return err
	}
	if err := o.output.printResults(command, report, run); err != nil {
		return err
	}
	switch broken := work.diagnostics.Err() != nil; {
	case broken && run.Objects > 0: // Writing would lose a resource or a mutation.
		return errors.New("an input is broken, so the results are incomplete")
	case broken:
		return exitError{1}
	}
	if err := objects.write(command.OutOrStdout()); err != nil {
		return err
	}
	return o.exitStatus(run.Counts)
}

// judge gives each outcome to the report and to objects, and keeps none.
func judge(command *cobra.Command, work applyWork, report formats.Report, objects *objectWriter) (formats.Run, error) {
	ctx := command.Context()
	run := formats.Run{Diagnostics: work.diagnostics, Policies: len(work.config.Policies), Counts: offline.Counts{}}
	if !work.canJudge {
		return run, ctx.Err()
	}
	evaluator := offline.NewEvaluator(work.config)
	progress := printer.StartProgress(command.ErrOrStderr(), "Judging resources", work.resources.Len()+len(work.payloads))
	defer progress.Stop()
	judgeBatch := func(batch []*offline.Resource) error {
		for _, outcome := range evaluator.EvaluateAll(ctx, batch, "") {
			run.Objects++
			run.Counts.Add(outcome)
			objects.add(outcome)
			err := report.Add(outcome)
			if err != nil {
				return err
			}
			progress.Advance()
		}
		return ctx.Err()
	}
	err := work.resources.Batches(ctx, judgeBatch)
	if err == nil {
		err = judgeBatch(work.payloads)
	}
	return run, cmp.Or(err, work.resources.LookupErr())
}

func (o *applyOptions) check() error {
	if o.warnExitCode < 0 || o.warnExitCode > 255 {
		return errors.New("--warn-exit-code must be from 0 to 255")
	}
	return nil
}

func (o *applyOptions) exitStatus(counts offline.Counts) error {
	warned := counts[offline.StatusWarn] > 0 || o.warnNoPass && counts[engine.StatusPass] == 0
	switch {
	case counts[engine.StatusFail]+counts[engine.StatusError] > 0:
		return exitError{1}
	case warned && o.warnExitCode != 0:
		return exitError{o.warnExitCode}
	}
	return nil
}
