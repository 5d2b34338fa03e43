package commands

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
)

// textFlags shape the text that apply and test print.
type textFlags struct {
	removeColor bool
	detailed    bool
}

func (f *textFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&f.removeColor, "remove-color", false, "use no colour, even on a terminal")
	command.Flags().BoolVar(&f.detailed, "detailed-results", false, "list every result, not only those that need attention")
}

func (f *textFlags) optionsFor(out io.Writer) printer.Options {
	return printer.Options{Color: !f.removeColor && printer.WantsColor(out), Detailed: f.detailed}
}

func (f *textFlags) print(out io.Writer, show func(*printer.Text)) error {
	text := printer.NewText(out, f.optionsFor(out))
	show(text)
	return text.Flush()
}

func (f *textFlags) printDiagnostics(command *cobra.Command, found engine.Diagnostics) error {
	return f.print(command.ErrOrStderr(), func(text *printer.Text) { text.Diagnostics(found) })
}

// alwaysOn accepts Kyverno's switches for what Stile does anyway.
func alwaysOn(command *cobra.Command, names ...string) {
	for _, name := range names {
		command.Flags().Bool(name, true, "")
		pin(command, name, "cannot be turned off")
	}
}

// refuseFor declares switches and flags of Kyverno's that Stile does not support, so that
// [checkRefused] can say so, with their purpose unless that is "". A flag is "name" or "name,shorthand".
func refuseFor(command *cobra.Command, purpose string, switches, flags []string) {
	reason := "is not supported"
	if purpose != "" {
		reason += ": it is for " + purpose
	}
	for _, name := range switches {
		command.Flags().Bool(name, false, "")
		pin(command, name, reason)
	}
	for _, flag := range flags {
		name, shorthand, _ := strings.Cut(flag, ",")
		command.Flags().StringP(name, shorthand, "", "")
		pin(command, name, reason)
	}
}

// acceptLogFlags takes the flags of Kyverno's own log, which change no result,
// with a warning.
func acceptLogFlags(command *cobra.Command) {
	log := pflag.NewFlagSet("log", pflag.ContinueOnError)
	log.StringP("v", "v", "", "")
	for _, name := range []string{"log_backtrace_at", "log_dir", "log_file", "log_file_max_size", "stderrthreshold", "alsologtostderrthreshold", "vmodule"} {
		log.String(name, "", "")
	}
	for _, name := range []string{"add_dir_header", "alsologtostderr", "legacy_stderr_threshold_behavior", "logtostderr", "one_output", "skip_headers", "skip_log_headers"} {
		log.Bool(name, false, "")
	}
	acceptUnused(command, log, "this command keeps no log")
}

// acceptTuningFlags does the same for the flags that tune how Kyverno reads a cluster.
func acceptTuningFlags(command *cobra.Command) {
	tuning := pflag.NewFlagSet("tuning", pflag.ContinueOnError)
	tuning.Int("batch-size", 0, "")
	tuning.Int("concurrent", 0, "")
	tuning.Bool("show-performance", false, "")
	acceptUnused(command, tuning, "it tunes kyverno's own reading of a cluster")
}

const unusedAnnotation = "stile-unused"

func acceptUnused(command *cobra.Command, flags *pflag.FlagSet, reason string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden, flag.Annotations = true, map[string][]string{unusedAnnotation: {reason}}
	})
	command.Flags().AddFlagSet(flags)
	command.PreRun = func(*cobra.Command, []string) {
		command.Flags().Visit(func(flag *pflag.Flag) {
			if reason := flag.Annotations[unusedAnnotation]; reason != nil {
				warnUnused(command, reason[0], flag.Name)
			}
		})
	}
}

// warnUnused says of each of the flags that is given that it does nothing.
func warnUnused(command *cobra.Command, reason string, names ...string) {
	for _, name := range names {
		if command.Flags().Changed(name) {
			command.PrintErrf("warning: --%s has no effect: %s\n", name, reason)
		}
	}
}

const refusalAnnotation = "stile-refusal"

// pin hides a flag, and makes any value but its default an error.
func pin(command *cobra.Command, name, reason string) {
	flag := command.Flags().Lookup(name)
	flag.Hidden, flag.Annotations = true, map[string][]string{refusalAnnotation: {reason}}
}

func checkRefused(command *cobra.Command) error {
	var errs []error
	command.Flags().Visit(func(flag *pflag.Flag) {
		if reason := flag.Annotations[refusalAnnotation]; reason != nil && flag.Value.String() != flag.DefValue {
			errs = append(errs, fmt.Errorf("--%s %s", flag.Name, reason[0]))
		}
	})
	return errors.Join(errs...)
}
