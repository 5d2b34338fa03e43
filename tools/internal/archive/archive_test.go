package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	modified = time.Date(2026, time.March, 4, 5, 6, 8, 0, time.UTC)
	program  = File{Name: "usr/bin/stile", Content: []byte("program"), Executable: true}
	license  = File{Name: "usr/LICENSE", Content: []byte("terms")}
)

func TestBytesDependOnNeitherOrderNorTimeZone(t *testing.T) {
	for name, format := range map[string]func([]File, time.Time) ([]byte, error){"tar.gz": TarGzip, "zip": Zip} {
		first, err := format([]File{program, license}, modified)
		require.NoError(t, err)
		second, err := format([]File{license, program}, modified.In(time.FixedZone("east", 3600)))
		require.NoError(t, err)
		assert.Equal(t, first, second, name)
	}
}

func TestTarIsReadableByAnyUser(t *testing.T) {
	content, err := Tar([]File{program, license}, modified)
	require.NoError(t, err)
	var listing []string
	for reader := tar.NewReader(bytes.NewReader(content)); ; {
		header, err := reader.Next()
		if err == io.EOF {
			break
		}
		require.NoError(t, err)
		assert.Equal(t, modified, header.ModTime.UTC())
		listing = append(listing, fmt.Sprint(header.FileInfo().Mode(), " ", header.Name))
	}
	assert.Equal(t, []string{"drwxr-xr-x usr/", "drwxr-xr-x usr/bin/", "-rw-r--r-- usr/LICENSE", "-rwxr-xr-x usr/bin/stile"}, listing)
}

func TestZipKeepsTheFiles(t *testing.T) {
	content, err := Zip([]File{program, license}, modified)
	require.NoError(t, err)
	reader, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	for _, file := range []File{program, license} {
		read, err := fs.ReadFile(reader, file.Name)
		require.NoError(t, err)
		assert.Equal(t, file.Content, read)
	}
}
