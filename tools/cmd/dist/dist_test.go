package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMistakesAreFoundBeforeAnyBuild(t *testing.T) {
	good := []string{"-version", "0.0.0-g0123456-dirty", "-platforms", "linux/amd64 windows/amd64"}
	_, err := parseFlags(good)
	require.NoError(t, err)
	for want, mistake := range map[string][]string{
		`the version "1.2"`:        {"-version", "1.2"},
		`the version "1.2.3+mine"`: {"-version", "1.2.3+mine"},
		"the image's name":         {"-image", "Stile:latest"},
		`the platform "linux"`:     {"-platforms", "linux"},
		"there is no platform":     {"-platforms", " "},
	} {
		_, err := parseFlags(append(good, mistake...))
		assert.ErrorContains(t, err, want)
	}
}

func TestReleaseReplacesOnlyTheLastOne(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "playground"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "stile-notes.txt"), nil, 0o600))
	for _, name := range []string{"stile-1.0.0.tgz", "stile-2.0.0.tgz"} {
		out := output{files: map[string][]byte{name: nil}}
		require.NoError(t, out.replace(dir))
	}

	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	assert.Equal(t, []string{"checksums.txt", "playground", "stile-2.0.0.tgz", "stile-notes.txt"}, names)
	checksums, err := os.ReadFile(filepath.Join(dir, checksumsFile))
	require.NoError(t, err)
	assert.Equal(t, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855  stile-2.0.0.tgz\n", string(checksums))
}
