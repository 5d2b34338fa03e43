//go:build e2e

package distribution

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/stile-policy/stile/tools/internal/shelltest"
)

// The parts share a clone, because each new folder compiles Stile's own packages again.
func TestClone(t *testing.T) {
	origin, parent, bin := newOrigin(t), t.TempDir(), t.TempDir()
	origin.shell.In(parent, "GOBIN="+bin).Run(t, documented(t, "README.md", "source"))
	clone := origin.shell.In(filepath.Join(parent, "stile"))

	t.Run("make install, with no tag", func(t *testing.T) {
		origin.assertServes(t, filepath.Join(bin, "stile"), "0.0.0-g"+origin.commit[:7])
		assertHasVerifier(t, clone, bin, "0.0.0-g"+origin.commit[:7])
	})
	t.Run("make run", func(t *testing.T) {
		_, output := clone.Start(t, "make run LISTEN=127.0.0.1:0", regexp.MustCompile("^Stile is serving"))
		assert.Regexp(t, `(?s)allowed.*denied.*`+denial+`.*mutated`, output)
	})
	t.Run("pre-commit hooks", func(t *testing.T) { testHooks(t, origin, clone) })
	t.Run("make dist", func(t *testing.T) { testRelease(t, origin, clone) })
}

// testHooks runs each hook as pre-commit runs one whose language is script.
func testHooks(t *testing.T, origin origin, clone shelltest.Shell) {
	text, err := os.ReadFile(filepath.Join(clone.Dir, ".pre-commit-hooks.yaml"))
	require.NoError(t, err)
	var hooks []struct {
		ID, Language, Entry string
		Args                []string
	}
	require.NoError(t, yaml.Unmarshal(text, &hooks))
	complaints := map[string]string{"stile-lint": "unknown-field", "stile-test": "want fail, got pass"}
	require.Len(t, hooks, len(complaints))

	good, misspelt := origin.outside(t, "CLONE="+clone.Dir), origin.outside(t, "CLONE="+clone.Dir)
	misspelt.Run(t, `sed -i.old 's/(privileged)/(privilged)/' policies/no-privileged-containers.yaml`)
	for _, hook := range hooks {
		require.Equal(t, "script", hook.Language)
		script := `"$CLONE"/` + hook.Entry + " " + strings.Join(hook.Args, " ")
		good.Run(t, script)
		output, status := misspelt.Try(t, script)
		assert.Equal(t, 1, status, hook.ID)
		assert.Contains(t, output, complaints[hook.ID])
	}
}

func TestProgramImportsTheEngine(t *testing.T) {
	origin := newOrigin(t)
	origin.shell.Run(t, "git tag engine/v"+version)
	settings := strings.Split(origin.shell.Run(t, "go env GOMODCACHE GOPROXY GOFLAGS"), "\n")
	// The made-up version must not stay in the real module cache, which serves only as the first proxy.
	shell := origin.outside(t, "ORIGIN="+origin.shell.Dir, "GOWORK=off", "GOPRIVATE=github.com/stile-policy", "GOMODCACHE="+t.TempDir(),
		"GOPROXY=file://"+settings[0]+"/cache/download,"+settings[1], "GOFLAGS=-modcacherw "+settings[2])
	require.NoError(t, os.CopyFS(shell.Dir, os.DirFS("testdata/importer")))

	// With the engine's sums, no checksum database is asked.
	shell.Run(t, `go mod init example.com/importer && cp "$ORIGIN/engine/go.sum" .`)
	shell.Run(t, documented(t, "README.md", "library"))
	assert.Equal(t, "github.com/stile-policy/stile/engine v"+version+"\n", shell.Run(t, "go list -m github.com/stile-policy/stile/engine"))
	shell.Run(t, "go build")
	assertDecides(t, func(review string) string {
		return shell.In(shell.Dir, "REVIEW="+review).Run(t, `./importer policies/no-privileged-containers.yaml <<<"$REVIEW"`)
	})
}
