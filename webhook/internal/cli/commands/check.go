package commands

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/cluster/inventory"
)

func newCheckCommand() *cobra.Command {
	var connection connectionFlags
	var inCluster bool
	var format string
	command := &cobra.Command{
		Use:     "check --cluster",
		Short:   "List a cluster's policies that Stile would refuse",
		Long:    "Check reads the stored policies and writes nothing. It exits with 1 if Stile would refuse any.",
		Example: "  stile check --cluster\n  stile check --cluster --output-format json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if !inCluster {
				return errors.New("check needs --cluster; 'stile apply' checks policy files")
			}
			if format != "text" && format != "json" {
				return errors.New("--output-format must be text or json")
			}
			client, err := connection.connect()
			if err != nil {
				return err
			}
			refused, checked, err := inventory.Check(command.Context(), client)
			if err == nil {
				err = printRefused(command.OutOrStdout(), format, refused, checked)
			}
			if err == nil && len(refused) > 0 {
				return exitError{1}
			}
			return err
		},
	}
	connection.register(command.Flags())
	command.Flags().BoolVarP(&inCluster, "cluster", "c", false, "check the policies that the cluster stores")
	command.Flags().StringVar(&format, "output-format", "text", "the `format`: text or json")
	completeChoices(command, "output-format", "text", "json")
	return command
}

func printRefused(out io.Writer, format string, refused []inventory.Refused, checked int) error {
	if format == "json" {
		return json.NewEncoder(out).Encode(struct {
			Checked int                 `json:"checked"`
			Refused []inventory.Refused `json:"refused"`
		}{checked, append([]inventory.Refused{}, refused...)})
	}
	var text strings.Builder
	for _, policy := range refused {
		fmt.Fprintf(&text, "%s %s\n  %s\n", policy.Kind, path.Join(policy.Namespace, policy.Name), strings.Join(policy.Reasons, "\n  "))
	}
	fmt.Fprintf(&text, "Stile would refuse %d of %d stored policies.\n", len(refused), checked)
	return printer.Verbatim(out, text.String())
}
