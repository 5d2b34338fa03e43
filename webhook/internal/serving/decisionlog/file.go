package decisionlog

import (
	"errors"
	"os"
	"syscall"
)

// OpenFile opens a log to append to. Only its owner may read it.
func OpenFile(path string) (*os.File, error) {
	// O_NONBLOCK makes a pipe without a reader an error, not a hang.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		if info.Mode().Perm()&0o077 != 0 {
			err = file.Chmod(0o600)
		}
		if endsMidLine(path, info.Size()) {
			_, _ = file.WriteString("\n") // A full disk does not stop the server.
		}
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func endsMidLine(path string, size int64) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // Nothing was written.
	var last [1]byte
	_, err = file.ReadAt(last[:], size-1)
	return err == nil && last[0] != '\n'
}
