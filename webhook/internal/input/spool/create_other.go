//go:build !windows

package spool

import (
	"errors"
	"os"
)

// create unlinks the file at once, so that not even a killed process leaves it.
func create(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	err = os.Remove(path)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
