package commands

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/webhook/internal/cli/install"
	"github.com/stile-policy/stile/webhook/internal/cli/migrate"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

var errKyvernoMigrate = errors.New(`the command "migrate" of kyverno is not supported: it rewrites stored objects in a newer version. To move from Kyverno to Stile, run 'stile migrate check'`)

func newMigrateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:                "migrate",
		Short:              "Move a cluster from Kyverno to Stile",
		Example:            "  stile migrate check",
		Args:               cobra.ArbitraryArgs,
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true}, // Kyverno's own flags get the same refusal.
		RunE:               func(*cobra.Command, []string) error { return errKyvernoMigrate },
	}
	command.AddCommand(newMigrateCheckCommand())
	return command
}

type migrateOptions struct {
	input                               migrate.Input
	connection                          connectionFlags
	installation                        installationFlags
	registry                            registryAccess
	format                              string
	valueFiles, decisionLogs, auditLogs []string
}

func newMigrateCheckCommand() *cobra.Command {
	var o migrateOptions
	command := &cobra.Command{
		Use:   "check",
		Short: "Say whether Stile can take over from Kyverno, and change nothing",
		Long: `Check reads Kyverno's policies, settings, flags, rights and reports. It names what Stile
would do differently, writes the Helm values that carry the rest over, and prints the next commands.

It exits with 1 for a no-go: something differs, or could not be checked.`,
		Example: `  stile migrate check --write-values stile-values.yaml
  stile migrate check --decision-log shadow.log --audit-log audit.log`,
		Args: cobra.NoArgs,
		RunE: o.run,
	}
	flags := command.Flags()
	o.connection.register(flags)
	o.installation.register(flags)
	o.registry.register(command)
	flags.StringVar(&o.input.KyvernoNamespace, "kyverno-namespace", "", "the `NAMESPACE` of Kyverno's Deployments (default: any)")
	flags.StringSliceVar(&o.input.Groups, "policy-groups", migrate.Groups(), "the API `GROUPS` of the policies that move")
	flags.StringArrayVarP(&o.valueFiles, "values", "f", nil, "compare with a Stile that has the Helm values in this `FILE`, and not with an installed one")
	flags.StringVar(&o.input.ValuesFile, "write-values", "", "write the Helm values to this `FILE`, and do not print them")
	flags.StringArrayVar(&o.decisionLogs, "decision-log", nil, "a `FILE` with a shadow's decisions; repeat it for each replica")
	flags.StringArrayVar(&o.auditLogs, "audit-log", nil, "a `FILE` with an API server's audit events of the same time; repeat it for each")
	flags.BoolVar(&o.input.MakesCalls, "make-calls", false, "let policies call services, and POST to the API server, from here and as you")
	flags.StringVarP(&o.format, "output-format", "o", "text", "the `format`: text or json")
	completeChoices(command, "output-format", "text", "json")
	completeChoices(command, "policy-groups", migrate.Groups()...)
	return command
}

func (o *migrateOptions) check() error {
	inputs := slices.Concat(o.valueFiles, o.decisionLogs, o.auditLogs)
	o.input.Groups = slices.Compact(slices.Sorted(slices.Values(o.input.Groups)))
	switch stdin := slices.Index(inputs, files.Stdin); {
	case o.format != "text" && o.format != "json":
		return unknownFormat(o.format, []string{"text", "json"})
	case len(o.input.Groups) == 0 || slices.ContainsFunc(o.input.Groups, func(group string) bool { return !slices.Contains(migrate.Groups(), group) }):
		return fmt.Errorf("--policy-groups takes %s, or both", strings.Join(migrate.Groups(), " or "))
	case (o.decisionLogs == nil) != (o.auditLogs == nil):
		return errors.New("--decision-log and --audit-log go together")
	case stdin >= 0 && slices.Contains(inputs[stdin+1:], files.Stdin):
		return errOneStdin
	case o.input.KyvernoNamespace != "" && !dnsLabel.MatchString(o.input.KyvernoNamespace):
		return fmt.Errorf("--kyverno-namespace must be the name of a namespace, not %q", o.input.KyvernoNamespace)
	case o.input.ValuesFile == files.Stdin || slices.ContainsFunc(inputs, o.isValuesFile):
		return errors.New("--write-values must name a file that is not an input")
	}
	return o.installation.check()
}

func (o *migrateOptions) isValuesFile(path string) bool {
	input, inputErr := os.Stat(path)
	output, outputErr := os.Stat(o.input.ValuesFile)
	return inputErr == nil && outputErr == nil && os.SameFile(input, output)
}

// planned is nil without --values.
func (o *migrateOptions) planned(stdin io.Reader) (install.Values, error) {
	if o.valueFiles == nil {
		return nil, nil
	}
	values, err := install.Defaults()
	if err != nil {
		return nil, err
	}
	for _, file := range o.valueFiles {
		text, err := files.Read(file, stdin)
		if err != nil {
			return nil, err
		}
		if err := values.Merge(text); err != nil {
			return nil, fmt.Errorf("%s: %w", files.Name(file), err)
		}
	}
	return values, nil
}

func (o *migrateOptions) run(command *cobra.Command, _ []string) error {
	err := o.check()
	if err == nil {
		o.input.Planned, err = o.planned(command.InOrStdin())
	}
	if err == nil {
		o.input.Registry, err = o.registry.choice(command)
	}
	if err != nil {
		return err
	}
	var logs []migrate.Log
	for _, path := range slices.Concat(o.decisionLogs, o.auditLogs) {
		file, err := files.Open(path, command.InOrStdin())
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		logs = append(logs, migrate.Log{Name: files.Name(path), Reader: file})
	}
	o.input.DecisionLogs, o.input.AuditLogs = logs[:len(o.decisionLogs)], logs[len(o.decisionLogs):]
	o.input.Release = install.Release{Name: o.installation.name, Namespace: o.installation.namespace}
	o.input.Kubeconfig, o.input.Context = o.connection.kubeconfig, o.connection.context
	o.input.Client, err = o.connection.connect()
	if err != nil {
		return err
	}
	progress := printer.StartProgress(command.ErrOrStderr(), "Checking", 0)
	report, err := migrate.Run(command.Context(), o.input)
	progress.Stop()
	if err != nil {
		return err
	}
	return o.write(command.OutOrStdout(), report)
}

func (o *migrateOptions) write(out io.Writer, report *migrate.Report) (err error) {
	if o.input.ValuesFile != "" && report.Values != "" {
		err = files.Write(o.input.ValuesFile, []byte(report.Values), 0o644)
	}
	switch {
	case err != nil:
	case o.format == "json":
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(report)
	default:
		err = printer.Verbatim(out, report.Text(o.input.ValuesFile))
	}
	if err == nil && !report.Go {
		return exitError{1}
	}
	return err
}
