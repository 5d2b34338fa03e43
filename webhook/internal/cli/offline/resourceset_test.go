package offline

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/input/spool"
)

// fillDisk makes the next write to a spool fail.
func fillDisk(t *testing.T, file *spool.File) {
	for range 2 {
		_, err := file.Write(make([]byte, 1<<20))
		require.NoError(t, err)
	}
	file.Close()
}

func addConfigMap(t *testing.T, set *ResourceSet) (path string) {
	path = filepath.Join(t.TempDir(), "prices.yaml")
	require.NoError(t, os.WriteFile(path, []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: prices}}"), 0o600))
	set.AddFiles(func(path string) (io.ReadCloser, error) { return os.Open(path) }, path)
	return path
}

func TestAFullDiskDuringALookUpFailsTheRun(t *testing.T) {
	set := (&Loader{Source: Disk{}}).NewResourceSet()
	defer set.Close()
	addConfigMap(t, set)
	fillDisk(t, &set.index.json)
	err := set.Batches(t.Context(), func([]*Resource) error {
		all := func(ResourceID) bool { return true }
		_, err := set.Find(all, all)
		assert.Error(t, err)
		return nil // A context entry with a default forgives the error.
	})
	assert.ErrorIs(t, err, spool.ErrUnwritable)
}

func TestAFullDiskNamesTheFileThatIsNotJudged(t *testing.T) {
	loader := &Loader{Source: Disk{}}
	set := loader.NewResourceSet()
	defer set.Close()
	fillDisk(t, &set.text)
	path := addConfigMap(t, set)
	assert.ErrorContains(t, loader.Diagnostics.Err(), path+": a temporary file cannot be written")
}
