package chart

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/tools/internal/archive"
)

func TestStampChangesOnlyTheVersionsAndTheImage(t *testing.T) {
	source := fstest.MapFS{
		"Chart.yaml":  {Data: []byte("apiVersion: v2\nversion: 0.1.0\nappVersion: 0.1.0\n")},
		"values.yaml": {Data: []byte("# A comment.\nimage: stile:0.1.0\nother:\n  image: kept\n")},
	}
	files, err := Stamp(source, "1.2.3", "example.com/stile:1.2.3")
	require.NoError(t, err)
	assert.Equal(t, []archive.File{
		{Name: "stile/Chart.yaml", Content: []byte("apiVersion: v2\nversion: \"1.2.3\"\nappVersion: \"1.2.3\"\n")},
		{Name: "stile/values.yaml", Content: []byte("# A comment.\nimage: \"example.com/stile:1.2.3\"\nother:\n  image: kept\n")},
	}, files)

	source["values.yaml"].Data = []byte("image:\n  tag: 0.1.0\n")
	_, err = Stamp(source, "1.2.3", "stile:1.2.3")
	assert.ErrorContains(t, err, "no values.yaml with the key image")
}
