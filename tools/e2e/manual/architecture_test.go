//go:build e2e

package manual

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheArchitectureNamesFilesThatExist(t *testing.T) {
	page, err := os.ReadFile(root + "/docs/architecture.md")
	require.NoError(t, err)
	named := regexp.MustCompile("`([a-z0-9_/]+/[a-z_]+\\.go)`").FindAllSubmatch(page, -1)
	require.NotEmpty(t, named)
	for _, match := range named {
		file := string(match[1])
		if !strings.HasPrefix(file, "engine/") {
			file = "webhook/internal/" + file
		}
		assert.FileExists(t, root+"/"+file)
	}
}
