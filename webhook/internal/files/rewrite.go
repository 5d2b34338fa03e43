package files

import (
	"errors"
	"os"
	"path/filepath"
)

// Rewrite replaces a file's content at once, so that a failure leaves it as it was. A link stays a link.
func Rewrite(path string, content []byte) error {
	target := realPath(path)
	info, err := os.Stat(target)
	if err != nil {
		return pathError(path, err)
	}
	if !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 {
		return pathError(path, errors.New("not a file that can be written"))
	}
	next, err := os.CreateTemp(filepath.Dir(target), ".stile-*")
	if err != nil {
		return pathError(path, err)
	}
	_, err = next.Write(content)
	if err = errors.Join(err, next.Chmod(info.Mode().Perm()), next.Sync(), next.Close()); err == nil {
		err = os.Rename(next.Name(), target)
	}
	if err != nil {
		return errors.Join(pathError(path, err), os.Remove(next.Name()))
	}
	return nil
}
