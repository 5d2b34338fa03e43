package commands

import (
	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/webhook/internal/cli/install"
)

func newCRDsCommand() *cobra.Command {
	var openReports bool
	cmd := &cobra.Command{
		Use:   "crds",
		Short: "Print Stile's CustomResourceDefinitions",
		Long: `They have the names of Kyverno's. Stile works on those too, so install these with
'kubectl create', which replaces nothing.`,
		Example: "  stile crds | kubectl create --save-config --filename -",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			read := install.CRDs
			if openReports {
				read = install.OpenReportsCRDs
			}
			text, err := read()
			if err == nil {
				_, err = command.OutOrStdout().Write(text)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&openReports, "openreports", false, "print only those of openreports.io, which are otherwise left out")
	return cmd
}
