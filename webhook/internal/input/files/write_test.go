//go:build unix

package files

import (
	"io/fs"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWriteKeepsModesAndLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("old", []byte("old"), 0o600))
	require.NoError(t, os.Chmod("old", 0o666))
	require.NoError(t, os.Mkdir("links", 0o700))
	for name, mode := range map[string]fs.FileMode{"old": 0o666, "missing": 0o600} {
		link := "links/" + name
		require.NoError(t, os.Symlink("../"+name, link))
		require.NoError(t, Write(link, []byte("new"), 0o600))
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.Equal(t, "new", string(content))
		info, err := os.Stat(name)
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode())
		_, err = os.Readlink(link)
		assert.NoError(t, err)
	}

	require.NoError(t, os.Chmod("old", 0o400))
	assert.EqualError(t, Write("old", nil, 0o600), "old: not a file that can be written")
	assert.EqualError(t, Write("no/folder", nil, 0o600), "no/folder: no such file or directory")
	assert.EqualError(t, Write("links", nil, 0o600), "links: is a directory")
}

func TestWriteLeavesAPipeInPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, syscall.Mkfifo("pipe", 0o600))
	go func() { assert.NoError(t, Write("pipe", []byte("new"), 0o600)) }()
	content, err := os.ReadFile("pipe")
	require.NoError(t, err)
	assert.Equal(t, "new", string(content))
}
