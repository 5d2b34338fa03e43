package spool

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fill(t *testing.T) *File {
	t.Helper()
	file := new(File)
	t.Cleanup(file.Close)
	var want []byte
	for i := 0; len(want) < bufferBytes+bufferBytes/8; i++ {
		text := []byte(strings.Repeat(fmt.Sprint(i), 1000))
		extent, err := file.Append(text)
		require.NoError(t, err)
		require.Equal(t, Extent{int64(len(want)), int64(len(text))}, extent)
		want = append(want, text...)
	}
	got, err := io.ReadAll(iotest.HalfReader(file.Reader()))
	require.NoError(t, err)
	require.True(t, slices.Equal(want, got))
	return file
}

func TestTheTemporaryFileIsPrivateAndHasNoName(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	info, err := fill(t).disk.Stat()
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestWithoutATemporaryFolderTheBytesStayInMemory(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	assert.Nil(t, fill(t).disk)
}

func TestAFailedWriteIsReported(t *testing.T) {
	file := fill(t)
	file.Close()
	_, err := file.Write(make([]byte, bufferBytes))
	assert.ErrorContains(t, err, "a temporary file cannot be written")
}

func TestGroupsKeepEachKeysOrder(t *testing.T) {
	var file File
	defer file.Close()
	groups, want := NewGroups[int](&file), map[int][]byte{}
	for i := range 1000 {
		text := []byte(strings.Repeat(fmt.Sprint(i), 1000))
		require.NoError(t, groups.Append(i%3, text))
		want[i%3] = append(want[i%3], text...)
	}
	assert.Equal(t, []int{0, 1, 2}, slices.Sorted(groups.Keys()))
	for key := range want {
		got, err := io.ReadAll(groups.Reader(key))
		require.NoError(t, err)
		assert.True(t, slices.Equal(want[key], got))
	}
}
