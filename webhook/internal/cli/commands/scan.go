package commands

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/cli/scan"
	"github.com/stile-policy/stile/webhook/internal/input/files"
	"github.com/stile-policy/stile/webhook/internal/input/spool"
)

type scanOptions struct {
	readerFlags
	input    scan.Input
	registry registryAccess
}

var (
	scanFormats = []string{"table", "json", "sarif", "html"}
	scanReports = map[string]func(*spool.File) formats.Report{"json": formats.JSON, "sarif": formats.SARIF, "html": formats.HTML}
)

func newScanCommand() *cobra.Command {
	var o scanOptions
	command := &cobra.Command{
		Use:   "scan [POLICY...] (--cluster | --resource DUMP)",
		Short: "Audit a cluster or a dump of one, and write nothing",
		Long: `Scan judges stored objects as a background scan does, and lists what fails. Without
policy files, it uses the policies that the cluster or the dump holds.

It exits with 1 if a rule fails, a rule gives an error, or an input is broken.`,
		Example: `  stile scan --cluster
  stile scan policies/ --cluster --namespace shop --output-format html > audit.html
  kubectl get clusterpolicies,namespaces,deployments,pods -A -o json | stile scan --resource -`,
		ValidArgsFunction: manifestFiles,
		RunE:              o.run,
	}
	flags := command.Flags()
	o.register(command, "scan a cluster", scanFormats...)
	o.registry.register(command)
	flags.StringSliceVarP(&o.input.Dump, "resource", "r", nil, "the `path` of a dump to scan, or - for standard input")
	flags.StringVarP(&o.input.Namespace, "namespace", "n", "", "scan only this `namespace`")
	flags.StringSliceVar((*[]string)(&o.input.ExceptionNamespaces), "exception-namespace", nil, "a `namespace` whose stored PolicyExceptions count, or * for all")
	completeManifests(command, "resource")
	return command
}

func (o *scanOptions) checkInputs() error {
	switch {
	case o.inCluster == (o.input.Dump != nil):
		return errors.New("scan needs either --cluster or --resource")
	case slices.Contains(o.input.Dump, files.Stdin) && slices.Contains(o.input.Policies, files.Stdin):
		return errOneStdin
	}
	return nil
}

func (o *scanOptions) run(command *cobra.Command, policyPaths []string) (err error) {
	o.input.Policies, o.input.Stdin = policyPaths, command.InOrStdin()
	if err = o.checkInputs(); err == nil {
		o.input.Client, err = o.connect()
	}
	if err == nil {
		o.input.Registry, err = o.registry.choice(command)
	}
	if err != nil {
		return err
	}
	var results spool.File
	defer results.Close()
	report, isTable := printer.Findings(&results, o.optionsFor(command.OutOrStdout())), scanReports[o.format] == nil
	if !isTable {
		report = scanReports[o.format](&results)
	}
	progress := printer.StartProgress(command.ErrOrStderr(), "Scanning", 0)
	run, err := scan.Run(command.Context(), o.input, report)
	progress.Stop()
	err = errors.Join(cmp.Or(command.Context().Err(), err), o.printDiagnostics(command, run.Diagnostics))
	if err == nil && (!isTable || run.Policies > 0) {
		err = report.Write(command.OutOrStdout(), run)
	}
	if err == nil && (run.Diagnostics.Err() != nil || run.Counts[engine.StatusFail]+run.Counts[engine.StatusError] > 0) {
		return exitError{1}
	}
	return err
}
