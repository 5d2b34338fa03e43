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

func (f *textFlags) print(out io.Writer, show func(*printer.Text)) error {
	text := printer.NewText(out, printer.Options{Color: !f.removeColor && printer.WantsColor(out), Detailed: f.detailed})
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

// refuseSwitches and refuseFlags declare flags of Kyverno's that Stile does not
// support, so that [checkRefused] can say so. Each is "name" or "name,shorthand".
func refuseSwitches(command *cobra.Command, names ...string) {
	refuse(command, command.Flags().BoolP, "", names)
}

func refuseFlags(command *cobra.Command, names ...string) {
	refuse(command, command.Flags().StringP, "", names)
}

// refuseFor refuses switches and flags that serve something Stile does without.
func refuseFor(command *cobra.Command, purpose string, switches, flags []string) {
	refuse(command, command.Flags().BoolP, ": it is for "+purpose, switches)
	refuse(command, command.Flags().StringP, ": it is for "+purpose, flags)
}

func refuse[T any](command *cobra.Command, declare func(name, shorthand string, value T, usage string) *T, why string, names []string) {
	for _, name := range names {
		name, shorthand, _ := strings.Cut(name, ",")
		var zero T
		declare(name, shorthand, zero, "")
		pin(command, name, "is not supported"+why)
	}
}

// acceptLogFlags takes the flags of Kyverno's own log, which change no result,
// with a warning.
func acceptLogFlags(command *cobra.Command) {
	log := pflag.NewFlagSet("log", pflag.ContinueOnError)
	log.StringP("v", "v", "", "")
	for _, name := range []string{"log_backtrace_at", "log_dir", "log_file", "log_file_max_size", "stderrthreshold", "vmodule"} {
		log.String(name, "", "")
	}
	for _, name := range []string{"add_dir_header", "alsologtostderr", "logtostderr", "one_output", "skip_headers", "skip_log_headers"} {
		log.Bool(name, false, "")
	}
	log.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	command.Flags().AddFlagSet(log)
	command.PreRun = func(*cobra.Command, []string) {
		log.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				command.PrintErrf("warning: --%s has no effect: this command keeps no log\n", flag.Name)
			}
		})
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
