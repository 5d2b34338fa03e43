package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTableIsCurrent(t *testing.T) {
	want, err := generate()
	require.NoError(t, err)
	got, err := os.ReadFile(tablePath)
	require.NoError(t, err)
	require.Equal(t, string(want), string(got), `run "go generate ./mergekeys" in the fuzz module`)
}
