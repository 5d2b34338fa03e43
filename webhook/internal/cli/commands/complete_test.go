package commands

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func TestCompletions(t *testing.T) {
	const manifests = "yaml\nyml\njson\n:8\n"
	for line, want := range map[string]string{
		"apply p":                 manifests,
		"apply -r p":              manifests,
		"apply --values-file v":   manifests,
		"apply --output-format s": "sarif\n:4\n",
		"apply --expl":            "--explain\t",
		"jp query -i p":           manifests,
		"jp function trun":        "truncate\t",
	} {
		assert.Contains(t, runLine(t, cobra.ShellCompRequestCmd+" "+line, "").stdout, want, line)
	}
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		assert.Contains(t, runLine(t, "completion "+shell, "").stdout, cobra.ShellCompRequestCmd, shell)
	}
}

func TestEveryHelpHasExamples(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		line := strings.TrimPrefix(command.CommandPath(), "stile") + " --help"
		assert.Contains(t, runLine(t, line, "").stdout, "Examples:\n", line)
		for _, sub := range command.Commands() {
			if !sub.Hidden {
				visit(sub)
			}
		}
	}
	root := newRootCommand()
	addCompletionCommand(root)
	visit(root)
}
