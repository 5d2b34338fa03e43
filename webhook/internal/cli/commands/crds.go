package commands

import (
	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/webhook/internal/cli/install"
)

func newCRDsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "crds",
		Short: "Print Stile's CustomResourceDefinitions",
		Long: `They have the names of Kyverno's. Stile works on those too, so install these with
'kubectl create', which replaces nothing.`,
		Example: "  stile crds | kubectl create --save-config --filename -",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			text, err := install.CRDs()
			if err == nil {
				_, err = command.OutOrStdout().Write(text)
			}
			return err
		},
	}
}
