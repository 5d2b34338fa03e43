package commands

import "github.com/spf13/cobra"

// manifestFiles completes folders, and YAML and JSON files.
var manifestFiles = cobra.FixedCompletions([]cobra.Completion{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)

func completeManifests(command *cobra.Command, flags ...string) {
	for _, flag := range flags {
		complete(command, flag, manifestFiles)
	}
}

// completeChoices completes a flag with the given words, and with no file.
func completeChoices(command *cobra.Command, flag string, choices ...string) {
	complete(command, flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func complete(command *cobra.Command, flag string, completion cobra.CompletionFunc) {
	if err := command.RegisterFlagCompletionFunc(flag, completion); err != nil {
		panic(err) // The flag is not declared, which no input can cause.
	}
}

// addCompletionCommand adds cobra's own, with examples.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd("completion")
	examples := map[string]string{
		"bash":       "  source <(stile completion bash)",
		"zsh":        "  source <(stile completion zsh)",
		"fish":       "  stile completion fish | source",
		"powershell": "  stile completion powershell | Out-String | Invoke-Expression",
	}
	for _, command := range root.Commands() {
		if command.Name() != "completion" {
			continue
		}
		command.Example = examples["bash"] + "\n" + examples["fish"]
		for _, shell := range command.Commands() {
			shell.Example = examples[shell.Name()]
		}
	}
}
