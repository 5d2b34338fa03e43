// Package proc reads what a running process costs. It works on Linux, and
// returns [errors.ErrUnsupported] elsewhere.
package proc

// Memory is a process's resident memory, in MiB.
type Memory struct {
	Resident float64
	// Peak is the most that has been resident since the program started.
	Peak float64
}
