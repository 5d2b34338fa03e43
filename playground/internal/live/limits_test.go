package live

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFolderIsReadUpToItsLimits(t *testing.T) {
	for _, c := range []struct {
		extension    string
		files, bytes int
		wantFiles    int
		wantProblem  string
	}{
		{".yaml", maxFiles + 1, 0, maxFiles, "the limit is 500 files and 4 MiB"},
		{".yaml", 5, maxFileBytes, maxFolderBytes / maxFileBytes, "the limit is 500 files and 4 MiB"},
		{".txt", maxEntries, 0, 0, "over 5000 entries"},
	} {
		dir := t.TempDir()
		for i := range c.files {
			require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, c.extension)), make([]byte, c.bytes), 0o600))
		}
		root, err := os.OpenRoot(dir)
		require.NoError(t, err)
		found := list(root)
		require.NoError(t, root.Close())
		assert.Len(t, found.files, c.wantFiles)
		require.Len(t, found.problems, 1)
		assert.Contains(t, found.problems[0], c.wantProblem)
	}
}

func TestTheFeedForgetsLargeDecisionsSooner(t *testing.T) {
	news, line := newFeed(), strings.Repeat("x", maxLineBytes)
	for range 7 {
		news.addDecision(line)
	}
	assert.Len(t, news.recent, maxRecentBytes/maxLineBytes)
}

func TestOnePageTooManyIsRefused(t *testing.T) {
	url := serve(t, Config{})
	for range maxPages {
		connect(t, url)
	}
	response, err := http.Get(url + "/live")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, http.StatusServiceUnavailable, response.StatusCode)
}
