package spool

import "os"

// deleteOnClose is FILE_FLAG_DELETE_ON_CLOSE, which holds for a killed process too.
const deleteOnClose = 0x04000000

func create(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|deleteOnClose, 0o600)
}
