//go:build e2e

package distribution

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/tools/internal/markdown"
	"github.com/stile-policy/stile/tools/internal/shelltest"
)

const (
	root      = "../../.."
	publicURL = "https://github.com/stile-policy/stile"
)

// origin is a git repository of the work tree, uncommitted changes included.
type origin struct {
	// shell is in the repository. Its git finds that at publicURL, and can reach no other machine.
	shell  shelltest.Shell
	commit string
}

func newOrigin(t *testing.T) origin {
	dir, config := t.TempDir(), filepath.Join(t.TempDir(), "gitconfig")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil,
		"[user]\nname = test\nemail = test@example.com\n[url %q]\ninsteadOf = %s\n", "file://"+dir, publicURL), 0o600))

	// What an outer make or git hook sets would change the release.
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"MAKEFLAGS", "VERSION", "COMMIT", "IMAGE", "GOWORK", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"}, name)
	})
	shelltest.Shell{Dir: root, Env: env}.In(root, "ORIGIN="+dir).Run(t, `
		git ls-files --cached --others --exclude-standard |
			while IFS= read -r file; do if [[ -e $file ]]; then echo "$file"; fi; done |
			tar -cf - -T - | tar -xf - -C "$ORIGIN"`)

	shell := shelltest.Shell{Env: env}.In(dir, "GIT_CONFIG_GLOBAL="+config, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file", "CGO_ENABLED=0")
	shell.Run(t, `git init --initial-branch main && git add --all && git commit --message Stile`)
	return origin{shell, strings.TrimSpace(shell.Run(t, "git rev-parse HEAD"))}
}

// outside returns a shell in a new folder that has nothing of the repository's but the examples.
func (o origin) outside(t *testing.T, env ...string) shelltest.Shell {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(root+"/testdata/examples")))
	return o.shell.In(dir, env...)
}

// documented returns the block of a page that is marked with name.
func documented(t *testing.T, page, name string) string {
	text, err := os.ReadFile(filepath.Join(root, page))
	require.NoError(t, err)
	blocks := markdown.Blocks(string(text))
	i := slices.IndexFunc(blocks, func(block markdown.Block) bool { return block.TestedAs == name })
	require.GreaterOrEqual(t, i, 0, "%s has no block %q", page, name)
	return blocks[i].Script
}
