package conformance

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/suite"
)

// tampered is the disk with one file replaced.
type tampered struct {
	offline.Disk
	path    string
	content []byte
}

func (s tampered) Read(path string) ([]byte, error) {
	if path == s.path {
		return s.content, nil
	}
	return s.Disk.Read(path)
}

// tamper changes each document of a file, and reports whether a row of the manifest then fails.
func tamper(t *testing.T, manifest, path string, change func(object map[string]any)) bool {
	loader := offline.Loader{Source: offline.Disk{}}
	var docs [][]byte
	for _, doc := range loader.Documents(path) {
		var object map[string]any
		require.NoError(t, json.Unmarshal(doc.JSON(), &object))
		change(object)
		text, err := json.Marshal(object)
		require.NoError(t, err)
		docs = append(docs, text)
	}
	source := tampered{path: path, content: append([]byte("---\n"), bytes.Join(docs, []byte("\n---\n"))...)}
	return suite.Summarize(suite.Run(t.Context(), source, []string{manifest}, suite.Options{})).FailedChecks > 0
}

// TestConformanceNoticesChanges shows that no case passes for want of checking.
func TestConformanceNoticesChanges(t *testing.T) {
	needCorpus(t)
	cases := runCorpus(t, suite.Options{})
	for _, c := range slices.DeleteFunc(cases, func(c *suite.Case) bool { return !c.Passed() }) {
		var expectedFiles []string
		assert.True(t, tamper(t, c.Path, c.Path, func(manifest map[string]any) {
			rows := manifest["results"].([]any)
			for _, row := range rows {
				for _, key := range []string{"patchedResources", "generatedResource"} {
					if file, ok := row.(map[string]any)[key].(string); ok && row.(map[string]any)["result"] == string(engine.StatusPass) {
						expectedFiles = append(expectedFiles, filepath.Join(filepath.Dir(c.Path), file))
					}
				}
			}
			first := rows[0].(map[string]any)
			if first["result"] == string(engine.StatusPass) {
				first["result"] = engine.StatusFail
			} else {
				first["result"] = engine.StatusPass
			}
		}), "%s passes with another result in its first row", c.Path)
		for _, file := range slices.Compact(expectedFiles) {
			assert.True(t, tamper(t, c.Path, file, func(object map[string]any) { object["tampered"] = true }), "%s passes with another %s", c.Path, file)
		}
	}
}
