package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheEnginesTableIsCurrent(t *testing.T) {
	t.Chdir("../../..")
	want, err := generate()
	require.NoError(t, err)
	got, err := os.ReadFile("engine/internal/k8s/schema/kinds.txt")
	require.NoError(t, err)
	require.True(t, want == string(got), "run: go run ./tools/gen/schema > engine/internal/k8s/schema/kinds.txt")
}
