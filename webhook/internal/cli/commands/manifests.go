package commands

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/webhook/internal/cli/install"
)

type manifestsOptions struct {
	installation          installationFlags
	serviceAccount, image string
	files, assignments    []string
}

func newManifestsCommand() *cobra.Command {
	var o manifestsOptions
	command := &cobra.Command{
		Use:   "manifests",
		Short: "Print the YAML that installs Stile",
		Long: `This is the Helm chart, rendered, with the Namespace and without the CRDs: see
'stile crds'. It takes the chart's values.`,
		Example: "  stile manifests --image IMAGE --set replicas=3 | kubectl apply --filename -",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return o.run(command) },
	}
	flags := command.Flags()
	o.installation.register(flags)
	flags.StringVar(&o.serviceAccount, "service-account", "", "the ServiceAccount's `NAME` (default: --name)")
	flags.StringVar(&o.image, "image", "", "the image's `REFERENCE`")
	flags.StringArrayVarP(&o.files, "values", "f", nil, "a YAML `FILE` of the chart's values; may be repeated")
	flags.StringArrayVar(&o.assignments, "set", nil, "one value, as `KEY=VALUE` or KEY={A,B}; may be repeated")
	return command
}

func (o *manifestsOptions) run(command *cobra.Command) error {
	if err := o.installation.check(); err != nil {
		return err
	}
	values, err := o.values()
	if err != nil {
		return err
	}
	text, err := install.Manifests(install.Release{Name: o.installation.name, Namespace: o.installation.namespace}, values)
	if err == nil {
		_, err = command.OutOrStdout().Write(text)
	}
	return err
}

func (o *manifestsOptions) values() (install.Values, error) {
	values, err := install.Defaults()
	if err != nil {
		return nil, err
	}
	for _, file := range o.files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if err := values.Merge(text); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	for _, assignment := range o.assignments {
		if err := values.Set(assignment); err != nil {
			return nil, fmt.Errorf("--set %q: %w", assignment, err)
		}
	}
	if o.image != "" {
		values.Put(o.image, "image")
	}
	if o.serviceAccount != "" {
		values.Put(o.serviceAccount, "serviceAccount", "name")
	}
	return values, nil
}
