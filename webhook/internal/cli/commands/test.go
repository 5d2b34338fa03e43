package commands

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/cli/suite"
)

type testOptions struct {
	textFlags
	git      gitInputs
	registry registryAccess
	fileName string
	selector string
	format   string
	failOnly bool
	lenient  bool
}

func newTestCommand() *cobra.Command {
	var o testOptions
	command := &cobra.Command{
		Use:   "test DIR...",
		Short: "Check that policies give the results that their tests expect",
		Long: `Test runs every kyverno-test.yaml under the given folders or Git URLs.

It exits with 1 if an expected result differs or was never produced, if a row
names a policy, rule or resource that does not exist, or if it finds no test.
kyverno test counts a row as passed when no rule ran on its resource. Stile says
why none ran, and fails; --lenient accepts such rows until the suite is mended.`,
		Example: `  stile test .
  stile test policies/ --fail-only
  stile test https://example.com/team/policies/pods --git-branch main
  stile test . --test-case-selector 'policy=require-*,resource=good-pod'
  stile test . --output-format junit > results.xml
  stile test . --lenient --detailed-results`,
		RunE: o.run,
	}
	flags := command.Flags()
	flags.StringVarP(&o.fileName, "file-name", "f", suite.DefaultFileName, "the `name` of the test manifests")
	flags.StringVarP(&o.selector, "test-case-selector", "t", "", "run only the rows that match policy=P,rule=R,resource=N; * and ? are wildcards")
	flags.BoolVar(&o.failOnly, "fail-only", false, "leave out the cases that pass")
	flags.BoolVar(&o.lenient, "lenient", false, "accept the rows that kyverno test lets through although nothing was checked")
	flags.StringVarP(&o.format, "output-format", "o", "", "print a row for each test in this `format`: json, yaml, markdown or junit")
	completeChoices(command, "output-format", slices.Sorted(maps.Keys(formats.TestFormats))...)
	o.register(command)
	o.git.register(command)
	acceptLogFlags(command)
	cluster := pflag.NewFlagSet("cluster", pflag.ContinueOnError)
	cluster.String("kubeconfig", "", "")
	acceptUnused(command, cluster, "a test uses no cluster")
	alwaysOn(command, "require-tests")
	o.registry.register(command)
	return command
}

func (o *testOptions) run(command *cobra.Command, paths []string) error {
	if err := checkRefused(command); err != nil {
		return err
	}
	if len(paths) == 0 {
		return errors.New("name at least one folder of tests")
	}
	if o.format != "" && formats.TestFormats[o.format] == nil {
		return fmt.Errorf("--output-format must be json, yaml, markdown or junit, not %q", o.format)
	}
	selector, err := suite.ParseSelector(o.selector)
	if err != nil {
		return fmt.Errorf("--test-case-selector: %w", err)
	}
	registry, err := o.registry.choice(command)
	if err != nil {
		return err
	}
	if err := o.git.clone(command, paths); err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		// A case keeps little of what parsing allocates, so collecting less often
		// costs a few megabytes and saves much of the run's time.
		defer debug.SetGCPercent(debug.SetGCPercent(400))
	}
	groups, manifests, findErr := o.findTests(paths)
	if err := o.printDiagnostics(command, offline.Diagnose(findErr)); err != nil {
		return err
	}
	progress := printer.StartProgress(command.ErrOrStderr(), "Running tests", manifests)
	options := suite.Options{Selector: selector, Lenient: o.lenient, Registry: registry, Done: progress.Advance}
	var cases []*suite.Case
	for _, group := range groups {
		cases = append(cases, suite.Run(command.Context(), group.source, group.manifests, options)...)
	}
	progress.Stop()
	switch {
	case command.Context().Err() != nil:
		return command.Context().Err()
	case len(cases) > 0:
	case findErr != nil:
		return exitError{1}
	case manifests == 0:
		return fmt.Errorf("found no %s under %s", o.fileName, strings.Join(paths, ", "))
	default:
		return fmt.Errorf("no test matches the selector %q", o.selector)
	}
	if err := o.show(command, cases); err != nil {
		return err
	}
	if findErr != nil || suite.Summarize(cases).FailedCases > 0 {
		return exitError{1}
	}
	return nil
}

// show keeps standard output to one document if a format is chosen. The failures
// and the totals then go to standard error, for the pipeline's log.
func (o *testOptions) show(command *cobra.Command, cases []*suite.Case) error {
	if o.format == "" {
		return o.print(command.OutOrStdout(), func(text *printer.Text) { text.Cases(cases, o.failOnly) })
	}
	return errors.Join(
		formats.TestFormats[o.format](command.OutOrStdout(), formats.TestRun{Cases: cases, FailOnly: o.failOnly, Detailed: o.detailed}),
		o.print(command.ErrOrStderr(), func(text *printer.Text) { text.Cases(cases, true) }),
	)
}
