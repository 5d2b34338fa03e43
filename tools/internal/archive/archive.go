// Package archive writes archives whose bytes depend only on their files and on one time.
package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// File is a regular file, which root owns and everyone may read.
type File struct {
	// Name is relative, and has forward slashes.
	Name       string
	Content    []byte
	Executable bool
}

func (f File) mode() fs.FileMode {
	if f.Executable {
		return 0o755
	}
	return 0o644
}

// ReadTree returns the files of tree, named as if it were the folder prefix.
func ReadTree(tree fs.FS, prefix string) ([]File, error) {
	var files []File
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		files = append(files, File{Name: path.Join(prefix, name), Content: content})
		return err
	})
	return files, err
}

// Tar gives each folder an entry too, since an image's runtime would otherwise choose its mode.
func Tar(files []File, modified time.Time) ([]byte, error) {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, folder := range folders(files) {
		if err := writer.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: folder + "/", Mode: 0o755, ModTime: modified}); err != nil {
			return nil, err
		}
	}
	for _, file := range byName(files) {
		header := tar.Header{Typeflag: tar.TypeReg, Name: file.Name, Mode: int64(file.mode()), Size: int64(len(file.Content)), ModTime: modified}
		if err := writer.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(file.Content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return out.Bytes(), err
}

// TarGzip is Tar, compressed.
func TarGzip(files []File, modified time.Time) ([]byte, error) {
	plain, err := Tar(files, modified)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	if _, err := writer.Write(plain); err != nil {
		return nil, err
	}
	err = writer.Close()
	return out.Bytes(), err
}

// Zip is the format that Windows opens.
func Zip(files []File, modified time.Time) ([]byte, error) {
	var out bytes.Buffer
	writer := zip.NewWriter(&out)
	for _, file := range byName(files) {
		header := zip.FileHeader{Name: file.Name, Method: zip.Deflate, Modified: modified.UTC()}
		header.SetMode(file.mode())
		entry, err := writer.CreateHeader(&header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(file.Content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return out.Bytes(), err
}

func byName(files []File) []File {
	return slices.SortedFunc(slices.Values(files), func(a, b File) int { return strings.Compare(a.Name, b.Name) })
}

// folders lists each folder once, after its parent.
func folders(files []File) []string {
	var found []string
	for _, file := range files {
		for folder := path.Dir(file.Name); folder != "."; folder = path.Dir(folder) {
			found = append(found, folder)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
