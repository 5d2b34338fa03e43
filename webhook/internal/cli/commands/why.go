package commands

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/cli/why"
)

// cannotTell is the exit status of why when it has no verdict, since 1 is a denial.
const cannotTell = 2

var (
	whyFormats    = []string{"text", "json", "exception"}
	whyOperations = []string{"CREATE", "UPDATE", "DELETE"}
)

type whyOptions struct {
	question          why.Question
	connection        connectionFlags
	registry          registryAccess
	text              textFlags
	files             []string
	operation, format string
}

func newWhyCommand() *cobra.Command {
	var o whyOptions
	command := &cobra.Command{
		Use:   "why (--resource FILE | TYPE/NAME | TYPE NAME)",
		Short: "Explain why a cluster denies an object, and what would admit it",
		Long: `Why judges a request by the cluster's policies, exceptions and settings. It shows
what fails in all of Stile's webhooks, and the exception that would admit it. It
writes nothing.

It exits with 1 if the request or a controller's Pods are denied, and with 2 if it
cannot tell.`,
		Example: `  stile why --resource deployment.yaml --as alice
  stile why deployment/web -n shop
  stile why -r pod.yaml --output-format exception | kubectl apply -f -`,
		RunE: func(command *cobra.Command, args []string) error {
			verdict, err := o.run(command, args)
			switch {
			case err != nil:
				return withoutVerdict(command, err)
			case verdict == why.Unknown:
				return exitError{cannotTell}
			case verdict == why.Denied:
				return exitError{1}
			}
			return nil
		},
	}
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return withoutVerdict(command, fmt.Errorf("%w (see '%s --help')", err, command.CommandPath()))
	})
	o.register(command)
	return command
}

func withoutVerdict(command *cobra.Command, err error) error {
	_ = printer.Verbatim(command.ErrOrStderr(), "stile: "+err.Error()+"\n") // There is nowhere else to say it.
	return exitError{cannotTell}
}

func (o *whyOptions) register(command *cobra.Command) {
	flags, q := command.Flags(), &o.question
	flags.StringArrayVarP(&o.files, "resource", "r", nil, "a `FILE` or folder with the objects, or - for standard input")
	flags.StringVarP(&q.Namespace, "namespace", "n", "", "the object's `NAMESPACE` (default: the kubeconfig's)")
	flags.StringVar(&o.operation, "operation", "", "the `OPERATION`: CREATE, UPDATE or DELETE (default: UPDATE if the object exists)")
	flags.StringVar(&q.User, "as", "", "the `USER` who makes the request (default: you)")
	flags.StringArrayVar(&q.Groups, "as-group", nil, "a `GROUP` of that user's")
	flags.StringVar(&q.StileName, "name", "stile", "the `NAME` of the installation")
	flags.StringVar(&q.StileNamespace, "stile-namespace", "", "Stile's own `NAMESPACE` (default: the one that its webhooks name)")
	flags.BoolVar(&q.MakesCalls, "make-calls", false, "let policies call services, and POST to the API server, from here and as you")
	flags.BoolVar(&q.Explain, "explain", false, "leave nothing out, and show each step of each policy")
	flags.StringVarP(&o.format, "output-format", "o", "text", "the `format`: text, json, or exception for the exception alone")
	flags.BoolVar(&o.text.removeColor, "remove-color", false, "use no colour, even on a terminal")
	q.Overrides = why.NewServerFlags()
	flags.AddFlagSet(q.Overrides.Set)
	o.connection.register(flags)
	o.registry.register(command)
	completeManifests(command, "resource")
	completeChoices(command, "output-format", whyFormats...)
	completeChoices(command, "operation", whyOperations...)
}

func (o *whyOptions) check(args []string) error {
	q := &o.question
	q.Operation, o.text.detailed = engine.Operation(strings.ToUpper(o.operation)), q.Explain
	if len(args) == 1 {
		args = strings.Split(args[0], "/")
	}
	switch {
	case o.files != nil && len(args) > 0:
		return errors.New("give --resource or a stored object, not both")
	case o.files == nil && (len(args) != 2 || slices.Contains(args, "")):
		return errors.New("give --resource FILE, or one stored object as TYPE/NAME or TYPE NAME")
	case q.Operation != "" && !slices.Contains(whyOperations, string(q.Operation)):
		return errors.New("--operation must be CREATE, UPDATE or DELETE")
	case !slices.Contains(whyFormats, o.format):
		return errors.New("--output-format must be text, json or exception")
	case q.Groups != nil && q.User == "":
		return errors.New("--as-group goes with --as")
	case !dnsLabel.MatchString(q.StileName):
		return fmt.Errorf("--name must be up to 63 lower-case letters, digits and dashes, not %q", q.StileName)
	case o.files == nil:
		q.Type, q.Name = args[0], args[1]
	}
	return nil
}

func (o *whyOptions) run(command *cobra.Command, args []string) (_ why.Verdict, err error) {
	if err := o.check(args); err != nil {
		return "", err
	}
	if o.question.Registry, err = o.registry.choice(command); err != nil {
		return "", err
	}
	if o.files != nil {
		loader := offline.Loader{Source: offline.Disk{Stdin: command.InOrStdin()}}
		o.question.Documents = loader.Documents(o.files...)
		if loader.Failed() {
			return why.Unknown, o.text.printDiagnostics(command, loader.Diagnostics)
		}
		if len(o.question.Documents) == 0 {
			return "", errors.New("--resource holds no object")
		}
	}
	client, err := o.connection.connect()
	if err != nil {
		return "", err
	}
	report, err := why.Ask(command.Context(), client, o.question)
	if err != nil {
		return "", err
	}
	return report.Verdict, o.print(command, report)
}

func (o *whyOptions) print(command *cobra.Command, report *why.Report) error {
	switch out := command.OutOrStdout(); o.format {
	case "json":
		return formats.WriteJSON(out, report)
	case "text":
		return o.text.print(out, func(text *printer.Text) { text.Why(report) })
	}
	var exceptions []string
	for _, answer := range report.Answers {
		if request := answer.Requests[0]; answer.NoException != "" {
			report.Notes = append(report.Notes, fmt.Sprintf("No exception is shown for the %s %s: %s.", request.Kind, request.Name, answer.NoException))
		} else if answer.Exceptions != "" {
			exceptions = append(exceptions, answer.Exceptions)
		}
	}
	_, err := io.WriteString(command.OutOrStdout(), strings.Join(exceptions, "---\n"))
	return cmp.Or(err, o.text.print(command.ErrOrStderr(), func(text *printer.Text) { text.WhyNotes(report) }))
}
