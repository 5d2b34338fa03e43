package commands

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/cli/scan"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

type scanOptions struct {
	readerFlags
	input scan.Input
}

var (
	scanFormats = []string{"table", "json", "sarif", "html"}
	scanReports = map[string]func(io.Writer, formats.Run) error{"json": formats.JSON, "sarif": formats.SARIF, "html": formats.HTML}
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
	if err != nil {
		return err
	}
	progress := printer.StartProgress(command.ErrOrStderr(), "Scanning", 0)
	run := scan.Run(command.Context(), o.input)
	progress.Stop()
	if err := errors.Join(command.Context().Err(), o.printDiagnostics(command, run.Diagnostics)); err != nil {
		return err
	}
	if write := scanReports[o.format]; write != nil {
		err = write(command.OutOrStdout(), run)
	} else if run.Scan.Policies > 0 {
		err = o.print(command.OutOrStdout(), func(text *printer.Text) { text.Findings(run) })
	}
	if counts := run.Scan.Counts; err == nil && (run.Diagnostics.Err() != nil || counts[engine.StatusFail]+counts[engine.StatusError] > 0) {
		return exitError{1}
	}
	return err
}
