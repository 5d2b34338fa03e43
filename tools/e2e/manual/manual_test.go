//go:build e2e

package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/tools/internal/markdown"
	"github.com/stile-policy/stile/tools/internal/shelltest"
)

const documentedAddress = "127.0.0.1:9443"

var (
	startsServer = regexp.MustCompile(`^(bin/)?(stile serve|stile-playground)\b`)
	listening    = regexp.MustCompile(`(?:msg=serving address=|^http://)(127\.0\.0\.1:\d+)`)
)

func TestManual(t *testing.T) {
	shell, pages := buildPrograms(t), readPages(t)
	names := newNameChecker(shell)

	t.Run("commands run", func(t *testing.T) {
		for _, page := range pages {
			if !page.isGuide() {
				t.Run(page.name, func(t *testing.T) { runPage(t, shell, page) })
			}
		}
	})
	t.Run("examples give what they show", func(t *testing.T) {
		for _, page := range pages {
			if page.isGuide() {
				t.Run(page.name, func(t *testing.T) { checkGuide(t, shell, page) })
			}
		}
	})
	t.Run("every function is listed", func(t *testing.T) { checkFunctionTable(t, shell) })
	t.Run("names exist", func(t *testing.T) {
		for _, page := range pages {
			scripts := markdown.Mentions(page.text)
			for _, block := range markdown.Blocks(page.text) {
				scripts = append(scripts, block.Script)
			}
			for _, script := range scripts {
				assert.Empty(t, names.unknown(t, script), "%s: %s", page.name, script)
			}
		}
	})
	t.Run("wrong names are noticed", func(t *testing.T) {
		for script, want := range map[string]string{
			"stile aply policies":                        "aply",
			"stile jp qery -i pod.yaml":                  "qery",
			"kubectl get pods | stile scan --clust":      "--clust",
			"bin/stile apply --set=a=b -Z":               "-Z",
			"make build instal":                          "instal",
			"make -C playground dist":                    "dist",
			"bin/stile-playground --watch . --folow log": "--folow",
		} {
			assert.Equal(t, []string{want}, names.unknown(t, script), script)
		}
	})
}

func TestEveryExceptionIsNeeded(t *testing.T) {
	var texts []string
	for _, page := range readPages(t) {
		for _, block := range markdown.Blocks(page.text) {
			for _, command := range commands(t, block) {
				texts = append(texts, command.text)
			}
		}
	}
	for _, exception := range notRun {
		assert.True(t, slices.ContainsFunc(texts, exception.command.MatchString), "no command matches %s", exception.command)
	}
	for _, outcome := range outcomes {
		assert.True(t, slices.ContainsFunc(texts, outcome.command.MatchString), "no command matches %s", outcome.command)
	}
}

// runPage runs the commands in order, as a reader would. A server lasts until the page's end, on a free port.
func runPage(t *testing.T, shell shelltest.Shell, page page) {
	shell = shell.In(t.TempDir())
	require.NoError(t, os.CopyFS(shell.Dir, os.DirFS(root+"/testdata/examples")))
	shell.Run(t, standIns[page.name])

	address := "127.0.0.1:0"
	for _, block := range markdown.Blocks(page.text) {
		if block.TestedAs != "" {
			assert.True(t, isTestedElsewhere(t, block.TestedAs), "line %d: no test runs the block %q", block.Line, block.TestedAs)
			continue
		}
		for _, command := range commands(t, block) {
			switch reason := whyNotRun(command); {
			case reason != "":
				t.Logf("line %d is not run, because %s", command.line, reason)
			case startsServer.MatchString(command.text):
				address, _ = shell.Start(t, command.text+" --listen 127.0.0.1:0", listening)
			default:
				output, status := shell.Try(t, strings.ReplaceAll(command.text, documentedAddress, address))
				want := expectedOutcome(command)
				if assert.Equal(t, want.status, status, "line %d: %s\n%s\nMend it, or list it in exceptions_test.go.", command.line, command.text, output) {
					assert.Contains(t, output, want.prints, "line %d: %s", command.line, command.text)
				}
			}
		}
	}
}

func whyNotRun(command command) string {
	for _, exception := range notRun {
		if exception.command.MatchString(command.text) {
			return exception.reason
		}
	}
	return ""
}

func expectedOutcome(command command) outcome {
	for _, outcome := range outcomes {
		if outcome.command.MatchString(command.text) {
			return outcome
		}
	}
	return outcome{}
}

func isTestedElsewhere(t *testing.T, name string) bool {
	use := regexp.MustCompile(fmt.Sprintf(`documented\([^()]*%q\)`, name))
	for _, dir := range testedElsewhere {
		files, err := filepath.Glob(filepath.Join(root, dir, "*_test.go"))
		require.NoError(t, err)
		for _, file := range files {
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			if use.Match(source) {
				return true
			}
		}
	}
	return false
}
