package commands

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/engine/jmespath"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
)

func newJPCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "jp",
		Short: "Try JMESPath expressions, with the functions that policies have",
		Example: `  stile jp query -i pod.yaml 'spec.containers[].image'
  stile jp parse 'metadata.labels.team || "none"'
  stile jp function truncate`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(newQueryCommand(), newParseCommand(), newFunctionCommand())
	for _, sub := range command.Commands() {
		acceptLogFlags(sub)
	}
	return command
}

type queryOptions struct {
	input             string
	queryFiles        []string
	compact, unquoted bool
}

func newQueryCommand() *cobra.Command {
	var o queryOptions
	command := &cobra.Command{
		Use:   "query [-i FILE] [-q FILE | EXPRESSION]...",
		Short: "Evaluate expressions on a YAML or JSON document",
		Long: `Query prints each expression after a #, then its result as JSON.

Standard input gives the document if there is no --input, or else the expression
if there is none.`,
		Example: `  stile jp query -i pod.yaml 'spec.containers[].image'
  kubectl get pods -o json | stile jp query -c 'items[].metadata.name'
  echo 'to_upper(metadata.name)' | stile jp query -u -i pod.yaml`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.run,
	}
	flags := command.Flags()
	flags.StringVarP(&o.input, "input", "i", "", "read the document from this YAML or JSON `file`")
	flags.StringSliceVarP(&o.queryFiles, "query", "q", nil, "read an expression from this `file`")
	flags.BoolVarP(&o.compact, "compact", "c", false, "print JSON without spaces or line breaks")
	flags.BoolVarP(&o.unquoted, "unquoted", "u", false, "print a string result without quotes")
	completeManifests(command, "input")
	return command
}

func (o *queryOptions) run(command *cobra.Command, args []string) error {
	if len(args)+len(o.queryFiles) == 0 && o.input == "" {
		return errors.New("give an expression, --query or --input: standard input cannot hold both the expression and the document")
	}
	input := jpInput{command: command}
	expressions, err := input.expressions(args, o.queryFiles)
	if err != nil {
		return err
	}
	document, err := input.document(o.input)
	if err != nil {
		return err
	}
	for _, expression := range expressions {
		result, err := expression.Search(command.Context(), document)
		if err != nil {
			return fmt.Errorf("%s: %w", strings.TrimSpace(expression.String()), err)
		}
		text, err := printer.JSONValue(result, o.compact, o.unquoted)
		if err != nil {
			return err
		}
		if err := printUnder(command, expression, text); err != nil {
			return err
		}
	}
	return nil
}

func printUnder(command *cobra.Command, expression *jmespath.Expression, text string) error {
	return printer.Verbatim(command.OutOrStdout(), "# "+expression.String()+"\n"+text+"\n")
}

func newParseCommand() *cobra.Command {
	var paths []string
	command := &cobra.Command{
		Use:   "parse [-f FILE | EXPRESSION]...",
		Short: "Show how expressions are read, as a tree",
		Example: `  stile jp parse 'spec.containers[?name == ` + "`\"app\"`" + `].image | [0]'
  stile jp parse -f expression.txt
  echo 'a || b && c' | stile jp parse`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			input := jpInput{command: command}
			expressions, err := input.expressions(args, paths)
			if err != nil {
				return err
			}
			for _, expression := range expressions {
				if err := printUnder(command, expression, expression.Tree()); err != nil {
					return err
				}
			}
			return nil
		},
	}
	command.Flags().StringSliceVarP(&paths, "file", "f", nil, "read an expression from this `file`")
	return command
}

func newFunctionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "function [NAME]...",
		Short: "Describe the functions",
		Example: `  stile jp function
  stile jp function truncate split`,
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			var choices []cobra.Completion
			for _, function := range jmespath.Functions() {
				choices = append(choices, cobra.CompletionWithDesc(function.Name, function.Description))
			}
			return choices, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: describeFunctions,
	}
}

func describeFunctions(command *cobra.Command, wanted []string) error {
	var text strings.Builder
	var names []string
	for _, function := range jmespath.Functions() {
		if names = append(names, function.Name); len(wanted) == 0 || slices.Contains(wanted, function.Name) {
			fmt.Fprintf(&text, "Name: %s\n  Signature: %s\n  Note:      %s\n\n", function.Name, function.Signature, function.Description)
		}
	}
	errs := []error{printer.Verbatim(command.OutOrStdout(), text.String())}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			errs = append(errs, errors.New(offline.WithSuggestion(fmt.Sprintf("there is no function %q", name), name, names)))
		}
	}
	return errors.Join(errs...)
}
