package files_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// tree makes files, and links written "name -> target", in a new working folder.
func tree(t *testing.T, entries ...string) {
	t.Chdir(t.TempDir())
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if isLink {
			require.NoError(t, os.Symlink(target, name))
		} else {
			require.NoError(t, os.WriteFile(name, []byte(name), 0o600))
		}
	}
}

func TestFindSortsAndListsEachFileOnce(t *testing.T) {
	tree(t, "p/b.yml", "p/a.YAML", "p/sub/c.json", "p/README.md", "p/.test/d.yaml", "p/sub/loop -> ..", "p/z.yaml -> b.yml", "named.txt")
	found, err := files.Find([]string{"p", "./p/b.yml", "named.txt", "-", "-"})
	require.NoError(t, err)
	assert.Equal(t, []string{"-", "named.txt", "p/a.YAML", "p/b.yml", "p/sub/c.json"}, found)
}

func TestFindReadsAConfigMapMountByItsStableNames(t *testing.T) {
	tree(t, "m/..2026_01/a.yaml", "m/..2026_02/a.yaml", "m/..data -> ..2026_02", "m/a.yaml -> ..data/a.yaml")
	found, err := files.Find([]string{"m"})
	require.NoError(t, err)
	assert.Equal(t, []string{"m/a.yaml"}, found)
}

func TestFindReportsEveryBadPath(t *testing.T) {
	tree(t, "p/a.yaml", "p/broken.yaml -> nowhere", "p/other -> nowhere")
	found, err := files.Find([]string{"missing", "p", "https://example.com/p.yaml"})
	assert.Equal(t, []string{"p/a.yaml"}, found)
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.EqualError(t, err, `missing: no such file or directory
p/broken.yaml: no such file or directory (it is a broken link)
https://example.com/p.yaml: a URL is not supported here; download or clone it first`)
}

func TestFindNamedSearchesHiddenFolders(t *testing.T) {
	tree(t, "a/.test/t.yaml", "a/other.yaml", ".git/t.yaml")
	found, err := files.FindNamed([]string{"."}, "t.yaml")
	require.NoError(t, err)
	assert.Equal(t, []string{"a/.test/t.yaml"}, found)
}

func TestRead(t *testing.T) {
	tree(t, "a.yaml", "big.yaml")
	require.NoError(t, os.Truncate("big.yaml", engine.MaxFileSize+1))

	content, err := files.Read("a.yaml", nil)
	require.NoError(t, err)
	assert.Equal(t, "a.yaml", string(content))
	content, err = files.Read("-", strings.NewReader("piped"))
	require.NoError(t, err)
	assert.Equal(t, "piped", string(content))

	_, err = files.Read("-", nil)
	require.ErrorContains(t, err, "standard input cannot be read here")
	_, err = files.Read("big.yaml", nil)
	require.ErrorContains(t, err, "big.yaml: larger than the limit")
	_, err = files.Read("-", strings.NewReader(strings.Repeat(" ", engine.MaxFileSize+1)))
	require.ErrorContains(t, err, "<stdin>: larger than the limit")
}
