package policyfiles

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// policies returns a file with a policy of each name, on six lines each.
func policies(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		fmt.Fprintf(&text, `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: %s
spec: {rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, validate: {pattern: {kind: Pod}}}]}
---
`, name)
	}
	return text.String()
}

func write(t *testing.T, name, content string) {
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
}

func byName(s *Source) map[string]*engine.Policy {
	found := map[string]*engine.Policy{}
	for policy := range s.Current().All() {
		found[policy.ID().Name] = policy
	}
	return found
}

func TestLoadSaysWhyItFails(t *testing.T) {
	for want, content := range map[string]map[string]string{
		`there is no policy in ["."]`: {"a.yaml": "# nothing\n"},
		"b.yaml:5:":                   {"a.yaml": policies("a"), "b.yaml": strings.Replace(policies("b"), "pattern", "patern", 1)},
		"b.yaml:10:3: error: ClusterPolicy a is already defined at a.yaml:4:3": {"a.yaml": policies("a"), "b.yaml": policies("b", "a")},
		`a.yaml:4:3: error: rule "r": generate is not supported`: {"a.yaml": strings.Replace(policies("a"), "validate: {pattern: {kind: Pod}}",
			"generate: {apiVersion: v1, kind: ConfigMap, name: c, namespace: d, data: {data: {a: b}}}", 1)},
		"and 9 more": {"a.yaml": strings.Repeat(policies("a"), maxShown+10)},
	} {
		t.Chdir(t.TempDir())
		for name, text := range content {
			write(t, name, text)
		}
		_, err := Load([]string{"."}, slog.New(slog.DiscardHandler))
		assert.ErrorContains(t, err, want)
	}
	for path, want := range map[string]string{"missing": "missing: no such file", "-": "standard input"} {
		_, err := Load([]string{path}, slog.New(slog.DiscardHandler))
		assert.ErrorContains(t, err, want)
	}
}

// watching runs a test, on a fake clock, against a folder that starts with the policies a and b.
// names lets the watcher catch up, and returns the policies' names.
func watching(t *testing.T, test func(t *testing.T, s *Source, names func() []string, log *strings.Builder)) {
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		write(t, "a.yaml", policies("a"))
		write(t, "b.yaml", policies("b"))
		var log strings.Builder
		s, err := Load([]string{"."}, slog.New(slog.NewTextHandler(&log, nil)))
		require.NoError(t, err)
		go s.Watch(t.Context())
		test(t, s, func() []string {
			time.Sleep(2 * maxPoll)
			synctest.Wait()
			return slices.Sorted(maps.Keys(byName(s)))
		}, &log)
	})
}

func TestOnlyChangedFilesAreCompiledAgain(t *testing.T) {
	watching(t, func(t *testing.T, s *Source, names func() []string, _ *strings.Builder) {
		set, a := s.Current(), byName(s)["a"]
		assert.Equal(t, []string{"a", "b"}, names())
		assert.Same(t, set, s.Current())

		write(t, "b.yaml", policies("b2"))
		write(t, "c.yaml", policies("c"))
		assert.Equal(t, []string{"a", "b2", "c"}, names())

		require.NoError(t, os.Remove("b.yaml"))
		write(t, ".new", policies("a"))
		require.NoError(t, os.Rename(".new", "a.yaml"))
		assert.Equal(t, []string{"a", "c"}, names())
		assert.Same(t, a, byName(s)["a"])
	})
}

func TestTheLastGoodSetIsKept(t *testing.T) {
	for logged, breakIt := range map[string]func(*testing.T){
		"b.yaml:":         func(t *testing.T) { write(t, "b.yaml", "kind: [") },
		"become empty":    func(t *testing.T) { write(t, "b.yaml", "---\n") },
		"already defined": func(t *testing.T) { write(t, "b.yaml", policies("a")) },
		"there is no policy": func(t *testing.T) {
			write(t, "a.yaml", `{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e}, spec: {
				exceptions: [{policyName: a, ruleNames: [r]}], match: {any: [{resources: {kinds: [Pod]}}]}}}`)
			require.NoError(t, os.Remove("b.yaml"))
		},
	} {
		watching(t, func(t *testing.T, _ *Source, names func() []string, log *strings.Builder) {
			breakIt(t)
			assert.Equal(t, []string{"a", "b"}, names())
			assert.Contains(t, log.String(), logged)
			assert.Equal(t, 1, strings.Count(log.String(), "keeping the last good policies"))

			write(t, "a.yaml", policies("a"))
			write(t, "b.yaml", policies("mended"))
			assert.Equal(t, []string{"a", "mended"}, names())
		})
	}
}

func TestAFileIsNotReadWhileItGrows(t *testing.T) {
	watching(t, func(t *testing.T, s *Source, names func() []string, _ *strings.Builder) {
		before := s.Current()
		var written []string
		for i := range 20 {
			written = append(written, fmt.Sprint("p", i))
			write(t, "b.yaml", policies(written...))
			time.Sleep(settle * 7 / 10)
			assert.Same(t, before, s.Current())
		}
		assert.Len(t, names(), 21)
	})
}
