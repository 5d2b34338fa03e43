// Package commands is the stile command line.
package commands

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/webhook/internal/cli/printer"
)

// Run runs the command that args name, and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args in place of nil
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletionCommand(root) // after SetOut, since cobra keeps the writer

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	_ = printer.Verbatim(stderr, "stile: "+err.Error()+"\n") // There is nowhere else to say it.
	return 1
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "stile",
		Short: "Decide Kubernetes admission requests from Kyverno policies",
		Example: `  stile apply policies/ --resource deployment.yaml
  stile test .
  stile serve --policies policies/`,
		Version:       currentBuild().version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
	})
	root.AddCommand(newServeCommand(), newApplyCommand(), newTestCommand(), newJPCommand(), newVersionCommand())
	root.AddCommand(newCheckCommand(), newScanCommand(), newDisarmCommand(), newArmCommand())
	root.AddCommand(newLintCommand(), newConsolidateCommand(), newReplayCommand(), newWhyCommand())
	root.AddCommand(newCRDsCommand(), newManifestsCommand())
	root.AddCommand(newTopCommand(), newMigrateCommand())
	for _, name := range []string{"create", "docs", "fix", "json", "oci"} {
		root.AddCommand(&cobra.Command{Use: name, Hidden: true, DisableFlagParsing: true, RunE: func(*cobra.Command, []string) error {
			return fmt.Errorf("the command %q of kyverno is not supported", name)
		}})
	}
	return root
}
