//go:build e2e

package manual

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// isGuide tells the pages in which every block is part of an example. They have three kinds of block:
//
//	yaml     a file, which its first line names, as in "# pod.yaml"
//	console  commands after "$ ", each with all that it prints
//	sh       a server, which runs until the page's end
func (p page) isGuide() bool {
	return p.name == "tutorial.md" || strings.HasPrefix(p.name, "language")
}

// step is one thing that the reader of a guide does.
type step struct {
	kind stepKind
	line int
	// text is a command, or a file's content.
	text     string
	fileName string
	// shown is what the page says that a command prints. It starts at the byte shownAt.
	shown   string
	shownAt int
}

type stepKind int

const (
	writeFile stepKind = iota
	runCommand
	startServer
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	fileName    = regexp.MustCompile(`^# ([\w-]+\.yaml)\n`)
	prompt      = regexp.MustCompile(`(?m)^\$ (.+)\n`)
	// policyField finds a policy, or a part of one, that is outside the blocks which fencedBlock knows.
	policyField = regexp.MustCompile("(?m)^[ \t>]*(```|~~~|apiVersion:|spec:|rules:)")
)

// parseGuide returns a guide's steps, and a fault for each block that they would not check.
func parseGuide(text string) (steps []step, faults []string) {
	for _, at := range fencedBlock.FindAllStringSubmatchIndex(text, -1) {
		language, body, line := text[at[2]:at[3]], text[at[4]:at[5]], lineAt(text, at[4])
		switch {
		case language == "yaml" && fileName.MatchString(body):
			steps = append(steps, step{kind: writeFile, line: line, text: body, fileName: fileName.FindStringSubmatch(body)[1]})
		case language == "console" && strings.HasPrefix(body, "$ "):
			steps = append(steps, parseTranscript(text, at[4], at[5])...)
		case language == "sh" && strings.Count(body, "\n") == 1:
			steps = append(steps, step{kind: startServer, line: line, text: strings.TrimSpace(body)})
		default:
			faults = append(faults, fmt.Sprintf("line %d: this block is not a named file, a transcript or a server", line))
		}
	}
	for i, file := range steps {
		if file.kind == writeFile && !isChecked(file.fileName, steps[i+1:]) {
			faults = append(faults, fmt.Sprintf("line %d: no command with a shown result uses %s", file.line, file.fileName))
		}
	}
	for _, stray := range policyField.FindAllString(fencedBlock.ReplaceAllString(text, ""), -1) {
		faults = append(faults, fmt.Sprintf("%q is outside a plain fenced block", strings.TrimSpace(stray)))
	}
	return steps, faults
}

func lineAt(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }

func parseTranscript(text string, start, end int) []step {
	var steps []step
	prompts := prompt.FindAllStringSubmatchIndex(text[start:end], -1)
	for i, at := range prompts {
		shownAt, shownEnd := start+at[1], end
		if i+1 < len(prompts) {
			shownEnd = start + prompts[i+1][0]
		}
		steps = append(steps, step{
			kind: runCommand, line: lineAt(text, start+at[0]), text: text[start+at[2] : start+at[3]],
			shown: text[shownAt:shownEnd], shownAt: shownAt,
		})
	}
	return steps
}

// isChecked reports whether a later step reads the file, before another replaces it, and a result is then shown.
func isChecked(name string, later []step) bool {
	for i, next := range later {
		switch {
		case next.fileName == name:
			return false
		case !next.mentions(name):
		case next.kind == runCommand && next.shown != "":
			return true
		case next.kind == startServer:
			return slices.ContainsFunc(later[i:], func(s step) bool { return s.shown != "" })
		case next.fileName == testManifest:
			return isChecked(testManifest, later[i+1:])
		}
	}
	return false
}

const testManifest = "kyverno-test.yaml"

func (s step) mentions(name string) bool {
	if name == testManifest {
		return strings.HasPrefix(s.text, "stile test .")
	}
	words := strings.FieldsFunc(s.text, func(r rune) bool { return strings.ContainsRune(" \n,[]", r) })
	return slices.Contains(words, name)
}

func TestUncheckedBlocksAreNoticed(t *testing.T) {
	const (
		policy = "'''yaml\n# policy.yaml\nkind: ClusterPolicy\n'''\n"
		apply  = "'''console\n$ stile apply policy.yaml\npass: 1\n'''\n"
	)
	for name, test := range map[string]struct{ page, fault string }{
		"checked":           {policy + apply, ""},
		"never used":        {apply + policy, "line 6: no command with a shown result uses policy.yaml"},
		"replaced unused":   {policy + policy + apply, "line 2: no command with a shown result uses policy.yaml"},
		"no result":         {policy + "'''console\n$ stile apply policy.yaml\n'''\n", "line 2: no command with a shown result uses policy.yaml"},
		"another file":      {policy + strings.Replace(apply, "policy", "my-policy", 1), "line 2: no command with a shown result uses policy.yaml"},
		"no name":           {"'''yaml\nkind: ClusterPolicy\n'''\n", "line 2: this block is not a named file, a transcript or a server"},
		"no language":       {"'''\n# policy.yaml\n'''\n" + apply, "line 2: this block is not a named file, a transcript or a server"},
		"an indented block": {"Text.\n\n    spec:\n", `"spec:" is outside a plain fenced block`},
	} {
		_, faults := parseGuide(strings.ReplaceAll(test.page, "'", "`"))
		assert.Equal(t, test.fault, strings.Join(faults, "\n"), name)
	}
}
