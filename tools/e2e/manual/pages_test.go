//go:build e2e

package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	"github.com/stile-policy/stile/tools/internal/markdown"
	"github.com/stile-policy/stile/tools/internal/shelltest"
)

const root = "../../.."

type page struct {
	// name is the path within docs/, or for a page outside it, the file's name.
	name       string
	path, text string
}

func readPages(t *testing.T) []page {
	paths, err := filepath.Glob(root + "/docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	nested, err := filepath.Glob(root + "/docs/*/*.md")
	require.NoError(t, err)
	paths = append(paths, nested...)
	var pages []page
	for _, path := range append(paths, root+"/README.md", root+"/CHANGELOG.md", root+"/CONTRIBUTING.md", root+"/SECURITY.md") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		name := strings.TrimPrefix(strings.TrimPrefix(path, root+"/"), "docs/")
		pages = append(pages, page{name, path, string(text)})
	}
	return pages
}

// command is a statement of a block, such as a pipeline, without its comment or a final &.
type command struct {
	line int
	text string
}

func commands(t *testing.T, block markdown.Block) []command {
	script, err := syntax.NewParser().Parse(strings.NewReader(block.Script), "")
	require.NoError(t, err, "line %d", block.Line)
	var found []command
	for _, statement := range script.Stmts {
		text := block.Script[statement.Pos().Offset():statement.End().Offset()]
		found = append(found, command{block.Line + int(statement.Pos().Line()) - 1, strings.TrimRight(text, " &")})
	}
	return found
}

// buildPrograms returns a shell that has them, and none of the user's settings, so that no command can reach a cluster.
func buildPrograms(t *testing.T) shelltest.Shell {
	home := t.TempDir()
	shelltest.Shell{Dir: root, Env: append(os.Environ(), "BIN="+home)}.
		Run(t, `go build -o "$BIN" ./webhook/cmd/stile ./playground/cmd/stile-playground`)
	return shelltest.Shell{Dir: home, Env: []string{"HOME=" + home, "PATH=" + home + ":" + os.Getenv("PATH")}}
}
