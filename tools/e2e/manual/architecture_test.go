//go:build e2e

package manual

import (
	"os"
	"path/filepath"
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

func TestThePageOnImagesNamesTestsThatExist(t *testing.T) {
	page, err := os.ReadFile(root + "/docs/images.md")
	require.NoError(t, err)
	var tests []byte
	for _, pattern := range []string{"/engine/images/*_test.go", "/webhook/internal/images/*/*_test.go"} {
		files, err := filepath.Glob(root + pattern)
		require.NoError(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			tests = append(tests, text...)
		}
	}
	named := regexp.MustCompile("`(Test\\w+)`").FindAllSubmatch(page, -1)
	require.NotEmpty(t, named)
	for _, match := range named {
		assert.True(t, strings.Contains(string(tests), "func "+string(match[1])+"("), "there is no %s", match[1])
	}
}
