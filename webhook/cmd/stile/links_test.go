package main

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// They would take memory from every server, even one with no policy about images.
func TestStileLinksNoneOfTheVerifiersLibraries(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(packages), "/images/host\n")
	for _, library := range []string{"sigstore", "go-containerregistry", "notaryproject", "github.com/aws", "github.com/Azure", "cloud.google.com", "hashicorp/vault", "github.com/docker"} {
		assert.NotContains(t, string(packages), library)
	}
}
