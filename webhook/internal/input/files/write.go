package files

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write is [os.WriteFile] that replaces a file only once the new one is whole, so
// that a failure leaves it as it was. A file keeps its mode and, where that is allowed,
// its owner. A link stays a link. A pipe or a device, which has nothing to lose, is written to.
func Write(path string, content []byte, mode fs.FileMode) error {
	return WriteFrom(path, bytes.NewReader(content), mode)
}

// WriteFrom is [Write] for content of any size.
func WriteFrom(path string, content io.Reader, mode fs.FileMode) error {
	old, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = replace(linkTarget(path), content, mode, nil)
	case err != nil:
	case !old.Mode().IsRegular():
		err = writeInPlace(path, content)
	case old.Mode().Perm()&0o200 == 0:
		err = errReadOnly
	default:
		err = replace(linkTarget(path), content, old.Mode().Perm(), old)
	}
	if err != nil {
		return pathError(path, err)
	}
	return nil
}

func writeInPlace(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

var errReadOnly = errors.New("not a file that can be written")

// Rewrite is [Write] for a regular file that is there.
func Rewrite(path string, content []byte) error {
	old, err := os.Stat(path)
	if err != nil {
		return pathError(path, err)
	}
	if !old.Mode().IsRegular() {
		return pathError(path, errReadOnly)
	}
	return Write(path, content, old.Mode().Perm())
}

// replace renames a new file over target. old is nil if there is none.
func replace(target string, content io.Reader, mode fs.FileMode, old fs.FileInfo) error {
	dir, _ := filepath.Split(target)
	// Unlike os.CreateTemp, this lets the umask apply to the mode.
	next, err := os.OpenFile(dir+".stile-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if old != nil {
		keepOwner(next, old)
		err = next.Chmod(mode)
	}
	if err == nil {
		_, err = io.Copy(next, content)
	}
	err = errors.Join(err, next.Sync(), next.Close())
	if err == nil {
		err = os.Rename(next.Name(), target)
	}
	if err != nil {
		_ = os.Remove(next.Name()) // The first error says more.
	}
	return err
}

// linkTarget follows links, even to a file that is not there yet. It cleans
// no path, because ".." after a linked folder is not that link's parent.
func linkTarget(path string) string {
	const maxLinks = 255
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.Split(path)
			target = dir + target
		}
		path = target
	}
	return path
}
