package commands

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/input/spool"
)

// applyOutput says what apply prints and writes.
type applyOutput struct {
	textFlags
	format             string
	table              bool
	explain            bool
	policyReport       bool
	generateExceptions bool
	exceptionTTL       time.Duration
	path               string
	pipe               bool
}

var (
	applyFormats = []string{"text", "json", "yaml", "junit", "sarif"}
	applyReports = map[string]func(*spool.File) formats.Report{
		"json": formats.JSON, "yaml": formats.YAML, "junit": formats.JUnit, "sarif": formats.SARIF,
	}
)

func (o *applyOutput) register(command *cobra.Command) {
	o.textFlags.register(command)
	flags := command.Flags()
	flags.StringVar(&o.format, "output-format", "", "the `format`: text (the default), json, yaml, junit or sarif; for a policy report or exceptions, yaml (the default) or json")
	flags.BoolVarP(&o.table, "table", "t", false, "print the results as a table")
	flags.BoolVar(&o.explain, "explain", false, "show why each rule matched or not, and its variables, conditions and failed paths")
	flags.BoolVarP(&o.policyReport, "policy-report", "p", false, "print the results as policy reports")
	flags.BoolVar(&o.generateExceptions, "generate-exceptions", false, "print a PolicyException for each failure")
	flags.DurationVar(&o.exceptionTTL, "generated-exception-ttl", 30*24*time.Hour, "how long those exceptions last; 0 is for ever")
	flags.StringVarP(&o.path, "output", "o", "", "write the mutated and generated objects to this `path`: a .yaml file or a folder")
	flags.BoolVarP(&o.pipe, "stdin", "i", false, "print the mutated and generated objects, to pipe them on; the results go to standard error")
	completeChoices(command, "output-format", applyFormats...)
	completeChoices(command, "generated-exception-ttl", "24h", "168h", "720h", "0")
	complete(command, "output", cobra.FixedCompletions([]cobra.Completion{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt))
}

// check lets --policy-report win over --generate-exceptions, and that over
// --table, as Kyverno does.
func (o *applyOutput) check() error {
	objects := o.policyReport || o.generateExceptions
	structured := o.format == "json" || o.format == "yaml"
	switch {
	case o.format != "" && !slices.Contains(applyFormats, o.format):
		return unknownFormat(o.format, applyFormats)
	case objects && o.format != "" && !structured:
		return errors.New("with --policy-report or --generate-exceptions, --output-format must be yaml or json")
	case o.table && !objects && applyReports[o.format] != nil:
		return fmt.Errorf("--table cannot go with --output-format %s", o.format)
	case o.explain && (objects || o.table || o.format == "junit" || o.format == "sarif"):
		return errors.New("--explain goes only with the text, json and yaml formats, without a table, a policy report or exceptions")
	case o.exceptionTTL < 0:
		return errors.New("--generated-exception-ttl cannot be negative")
	}
	return nil
}

// resultsTo returns where the results go.
func (o *applyOutput) resultsTo(command *cobra.Command) io.Writer {
	if o.pipe {
		return command.ErrOrStderr()
	}
	return command.OutOrStdout()
}

// tellsOfInputs reports whether the format has the problems of the inputs too.
func (o *applyOutput) tellsOfInputs() bool {
	return applyReports[o.format] != nil && !o.policyReport && !o.generateExceptions
}

func (o *applyOutput) newReport(command *cobra.Command, file *spool.File) formats.Report {
	encoding := formats.AsYAML
	if o.format == "json" {
		encoding = formats.AsJSON
	}
	switch {
	case o.tellsOfInputs():
		return applyReports[o.format](file)
	case o.policyReport:
		return formats.PolicyReports(file, encoding, time.Now())
	case o.generateExceptions:
		return formats.Exceptions(file, encoding, o.exceptionTTL)
	case o.table:
		return printer.OutcomeTable(file, o.optionsFor(o.resultsTo(command)))
	}
	return printer.Outcomes(file, o.optionsFor(o.resultsTo(command)))
}

func (o *applyOutput) printResults(command *cobra.Command, report formats.Report, run formats.Run) error {
	if run.Objects == 0 && !o.tellsOfInputs() {
		return nil
	}
	out := o.resultsTo(command)
	if !printer.IsTerminal(out) { // On a terminal the results are the progress.
		defer printer.StartProgress(command.ErrOrStderr(), "Writing results", 0).Stop()
	}
	return report.Write(out, run)
}
