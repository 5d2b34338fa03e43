// Package proc reads what a running process costs. It works on Linux, and
// returns [errors.ErrUnsupported] elsewhere.
package proc

// MiB is the number of bytes in a mebibyte.
const MiB = 1 << 20

// Memory is a process's resident memory, in bytes.
type Memory struct {
	Resident int64
	// Peak is the most that has been resident since the program started.
	Peak int64
}
