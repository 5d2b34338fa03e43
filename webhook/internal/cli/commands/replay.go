package commands

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/cli/replay"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// As with diff, 1 says that the sides differ, and 2 that they could not be compared.
const exitDiffers, exitTrouble = 1, 2

const failOnBadLines = "bad-lines"

type replayOptions struct {
	readerFlags
	before, after, lookups []string
	exceptionNamespaces    policycheck.Namespaces
	registry               registryAccess
	examples               int
	failOn                 []string
}

func newReplayCommand() *cobra.Command {
	var o replayOptions
	command := &cobra.Command{
		Use:   "replay --before PATH --after PATH INPUT...",
		Short: "Show what a change of policy would do to recorded requests",
		Long: `Replay runs each request of its inputs through both sets of policies, and shows what is newly
denied, newly allowed or mutated differently. An input is an audit log, a decision log or a dump
of resources, plain or gzipped, or - for standard input.

With --cluster, the cluster answers look-ups. Its policies then stand in for a missing --before,
and --after is applied on top of them. Its objects stand in for missing inputs.

It exits with 0 if nothing changes, 1 if something does, and 2 if it could not compare.`,
		Example: `  stile replay --before main/policies --after policies audit.log.gz
  stile replay --cluster --after new-policy.yaml
  kubectl logs -n stile-system deployment/stile | stile replay --before old --after new -`,
		RunE: func(command *cobra.Command, inputs []string) error { return asTrouble(command, o.run(command, inputs)) },
	}
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return asTrouble(command, command.Root().FlagErrorFunc()(command, err))
	})
	o.register(command, "use a cluster's look-ups, and its policies and objects where none are named", "text", "json")
	o.registry.register(command)
	flags := command.Flags()
	flags.StringSliceVar(&o.before, "before", nil, "the `path` of the policies as they are, with any ConfigMaps that they read")
	flags.StringSliceVar(&o.after, "after", nil, "the `path` of the policies as they are to be")
	flags.StringSliceVarP(&o.lookups, "resource", "r", nil, "the `path` of Namespaces, ConfigMaps and other objects that answer look-ups on both sides")
	flags.StringSliceVar((*[]string)(&o.exceptionNamespaces), "exception-namespace", nil, "a `namespace` whose stored PolicyExceptions count, or * for all")
	flags.IntVar(&o.examples, "examples", 10, "how many requests to show for each sort of change")
	flags.StringSliceVar(&o.failOn, "fail-on", []string{"denied", "allowed", "mutated", "uncertain"}, "what gives exit status 1: any of "+strings.Join(failOnChoices(), ", "))
	completeManifests(command, "before", "after", "resource")
	completeChoices(command, "fail-on", failOnChoices()...)
	return command
}

func failOnChoices() (choices []string) {
	for _, change := range replay.Changes {
		choices = append(choices, string(change))
	}
	return append(choices, failOnBadLines, "none")
}

func asTrouble(command *cobra.Command, err error) error {
	if _, isExit := errors.AsType[exitError](err); err == nil || isExit {
		return err
	}
	_ = printer.Verbatim(command.ErrOrStderr(), "stile: "+err.Error()+"\n") // There is nowhere else to say it.
	return exitError{exitTrouble}
}

func (o *replayOptions) checkInputs(inputs []string) error {
	const mostExamples = 10_000
	for _, choice := range o.failOn {
		if !slices.Contains(failOnChoices(), choice) {
			return errors.New(offline.WithSuggestion(fmt.Sprintf("--fail-on takes %s, not %q", strings.Join(failOnChoices(), ", "), choice), choice, failOnChoices()))
		}
	}
	paths := slices.Concat(o.before, o.after, o.lookups, inputs)
	switch {
	case o.after == nil || o.before == nil && !o.inCluster:
		return errors.New("replay needs --after, and --before or --cluster")
	case len(inputs) == 0 && !o.inCluster:
		return errors.New("replay needs a log or a dump to read, or --cluster")
	case o.examples < 0 || o.examples > mostExamples:
		return fmt.Errorf("--examples must be from 0 to %d", mostExamples)
	case len(slices.DeleteFunc(paths, func(path string) bool { return path != files.Stdin })) > 1:
		return errOneStdin
	}
	return nil
}

func (o *replayOptions) run(command *cobra.Command, inputs []string) error {
	if err := o.checkInputs(inputs); err != nil {
		return err
	}
	names, err := files.FindLogs(inputs)
	if err != nil {
		return err
	}
	sides, err := o.loadSides(command)
	if err != nil {
		return err
	}
	defer sides.closeRegistry()
	r := replay.Start(command.Context(), sides.before, sides.after, o.examples)
	if len(inputs) == 0 {
		err = r.ReadObjects(offline.InCluster, sides.eachStored)
	} else {
		err = readLogs(command, r, names)
	}
	outcome := r.Finish()
	if interrupted := command.Context().Err(); interrupted != nil {
		return interrupted
	}
	return o.finish(command, outcome, offline.Diagnose(err))
}

// readLogs goes on past an input that cannot be read to its end.
func readLogs(command *cobra.Command, r *replay.Replay, names []string) error {
	var total int64
	for _, name := range names {
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			total = 0
			break
		}
		total += info.Size()
	}
	progress := printer.StartBar(command.ErrOrStderr(), "Replaying", total)
	defer progress.Stop()
	var errs []error
	for _, name := range names {
		from := io.NopCloser(command.InOrStdin())
		if name != files.Stdin {
			file, err := os.Open(name)
			if from = file; err != nil {
				errs = append(errs, err)
				continue
			}
		}
		if err := errors.Join(r.Read(files.Name(name), io.TeeReader(from, progress)), from.Close()); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", files.Name(name), err))
		}
	}
	return errors.Join(errs...)
}

func (o *replayOptions) finish(command *cobra.Command, outcome replay.Report, failures engine.Diagnostics) (err error) {
	var problems engine.Diagnostics
	for _, bad := range outcome.BadLines {
		problems = append(problems, engine.Diagnostic{Position: engine.Position{File: bad.File, Line: bad.Line}, Message: bad.Cause, Warning: true})
	}
	if problems = append(problems, failures...); outcome.Requests == 0 {
		problems = append(problems, engine.Diagnostic{Message: "found no request to replay", Suggestion: "an audit log needs the level Request or RequestResponse"})
	}
	if err = o.printDiagnostics(command, problems); err == nil && o.format == "json" {
		err = formats.WriteJSON(command.OutOrStdout(), outcome)
	} else if err == nil {
		err = o.print(command.OutOrStdout(), func(text *printer.Text) { text.Replay(outcome) })
	}
	switch {
	case err != nil:
		return err
	case problems.Err() != nil:
		return exitError{exitTrouble}
	case slices.ContainsFunc(o.failOn, func(what string) bool {
		return outcome.Changes[replay.Change(what)] > 0 || what == failOnBadLines && outcome.Bad > 0
	}):
		return exitError{exitDiffers}
	}
	return nil
}
