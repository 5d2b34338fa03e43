//go:build e2e

package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	"github.com/stile-policy/stile/tools/internal/shelltest"
)

var (
	helpFlag       = regexp.MustCompile(`(?m)^ +(?:-(\w), )?--?([\w-]+)`)
	helpSubcommand = regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`)
	makeRule       = regexp.MustCompile(`(?m)^([a-z][a-z0-9 -]*):`)
)

// nameChecker holds commands to what the programs' help and the Makefiles list. It runs none of them.
type nameChecker struct {
	shell shelltest.Shell
	helps map[string]string
}

func newNameChecker(shell shelltest.Shell) nameChecker {
	return nameChecker{shell, map[string]string{}}
}

// unknown returns the subcommands, flags and make targets in script that do not exist.
func (c nameChecker) unknown(t *testing.T, script string) []string {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	require.NoError(t, err, script)
	var unknown []string
	syntax.Walk(parsed, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			return true
		}
		var words []string
		for _, word := range call.Args {
			words = append(words, script[word.Pos().Offset():word.End().Offset()])
		}
		switch program := strings.TrimPrefix(words[0], "bin/"); program {
		case "stile", "stile-playground":
			unknown = append(unknown, c.unknownArguments(t, program, words[1:])...)
		case "make":
			unknown = append(unknown, unknownTargets(t, words[1:])...)
		}
		return true
	})
	return unknown
}

func (c nameChecker) help(t *testing.T, command string) string {
	if _, ok := c.helps[command]; !ok {
		c.helps[command] = c.shell.Run(t, command+" --help")
	}
	return c.helps[command]
}

func (c nameChecker) unknownArguments(t *testing.T, command string, args []string) []string {
	help := c.help(t, command)
	if _, listing, ok := strings.Cut(help, "Available Commands:"); ok && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		if !slices.Contains(groups(helpSubcommand, listing), args[0]) {
			return args[:1]
		}
		return c.unknownArguments(t, command+" "+args[0], args[1:])
	}
	var unknown []string
	for _, arg := range args {
		flag, _, _ := strings.Cut(arg, "=")
		if name := strings.TrimLeft(flag, "-"); name != flag && name != "" && !slices.Contains(groups(helpFlag, help), name) {
			unknown = append(unknown, flag)
		}
	}
	return unknown
}

func unknownTargets(t *testing.T, args []string) []string {
	dir := root
	if len(args) >= 2 && args[0] == "-C" {
		dir, args = filepath.Join(root, args[1]), args[2:]
	}
	makefile, err := os.ReadFile(filepath.Join(dir, "Makefile"))
	require.NoError(t, err)
	targets := strings.Fields(strings.Join(groups(makeRule, string(makefile)), " "))
	return slices.DeleteFunc(args, func(arg string) bool { return strings.Contains(arg, "=") || slices.Contains(targets, arg) })
}

// groups returns what every match captures.
func groups(pattern *regexp.Regexp, text string) []string {
	var found []string
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1:]...)
	}
	return found
}
