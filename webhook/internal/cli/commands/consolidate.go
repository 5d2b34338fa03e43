package commands

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/consolidate"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
)

type consolidateOptions struct {
	readerFlags
	output, namespace string
	resources         []string
}

func newConsolidateCommand() *cobra.Command {
	var o consolidateOptions
	command := &cobra.Command{
		Use:   "consolidate (PATH... | --cluster) --output DIR",
		Short: "Merge the policies of many namespaces that differ only in constants",
		Long: `Consolidate writes one ClusterPolicy for each group of such policies, and ConfigMaps with their
constants. It checks the new against the old, says what it left and why, and prints the order for
the switch. It changes nothing in a cluster. Give it all your policies and exceptions, so that it
can see whether the order of mutations matters.`,
		Example:           "  stile consolidate policies/ --output merged/\n  stile consolidate --cluster --resource pods.yaml --output merged/",
		ValidArgsFunction: manifestFiles,
		RunE:              o.run,
	}
	o.register(command, "merge the policies that the cluster stores", "text", "json")
	flags := command.Flags()
	flags.StringVarP(&o.output, "output", "o", "", "the `folder` to write to")
	flags.StringSliceVarP(&o.resources, "resource", "r", nil, "the `path` of resources to check on, beside the generated ones")
	flags.StringVar(&o.namespace, "constants-namespace", "stile-system", "the `namespace` for the ConfigMaps, which tenants must not be able to write to")
	completeManifests(command, "resource")
	return command
}

func (o *consolidateOptions) run(command *cobra.Command, paths []string) error {
	switch {
	case o.inCluster == (len(paths) > 0):
		return errors.New("consolidate needs either paths or --cluster")
	case o.output == "":
		return errors.New("consolidate needs --output, the folder to write to")
	case !dnsLabel.MatchString(o.namespace):
		return fmt.Errorf("--constants-namespace must be the name of a namespace, not %q", o.namespace)
	}
	input, err := o.read(command, paths)
	if err != nil {
		return err
	}
	progress := printer.StartProgress(command.ErrOrStderr(), "Checking the new against the old", 0)
	plan, err := consolidate.Run(command.Context(), input)
	if progress.Stop(); err == nil {
		err = plan.Write(o.output)
	}
	if err != nil {
		return err
	}
	if o.format == "json" {
		return plan.WriteJSON(command.OutOrStdout(), o.output, o.namespace)
	}
	return printer.Verbatim(command.OutOrStdout(), plan.Describe(o.output, o.namespace))
}

func (o *consolidateOptions) read(command *cobra.Command, paths []string) (input consolidate.Input, err error) {
	client, discovery, err := o.open(command.Context())
	loader := offline.Loader{Source: offline.Disk{Stdin: command.InOrStdin()}}
	if err == nil && client != nil {
		input.Policies, err = storedPolicies(command.Context(), &loader, client, discovery.Current())
	} else if err == nil {
		input.Holdings = loader.Holdings(paths...)
	}
	if err != nil {
		return input, err
	}
	input.Resources, input.Namespace = loader.Resources(o.resources...), o.namespace
	// The warnings of thousands of like policies are for stile lint.
	problems := slices.DeleteFunc(loader.Diagnostics, func(d engine.Diagnostic) bool { return d.Warning })
	for i := range problems {
		if problems[i].Warning = problems[i].Feature != ""; problems[i].Warning {
			problems[i].Suggestion = "it is not merged, and is left out of the check"
		}
	}
	if err := o.printDiagnostics(command, problems); err != nil || problems.Err() != nil {
		return input, errors.Join(err, exitError{1})
	}
	if len(input.Policies) == 0 {
		return input, errors.New("found no policy")
	}
	return input, nil
}
