package commands

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// The Makefile has the linker set these. Without it, they are what the go command recorded.
var version, commit string

type build struct {
	version, commit string
}

func currentBuild() build {
	current := build{cmp.Or(version, "(devel)"), cmp.Or(commit, "unknown")}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return current
	}
	current.version = cmp.Or(version, info.Main.Version, current.version)
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			current.commit = cmp.Or(commit, setting.Value)
		}
	}
	return current
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version and the commit",
		Example: "  stile version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			current := currentBuild()
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Version: %s\nGit commit ID: %s\n", current.version, current.commit)
			return err
		},
	}
}
