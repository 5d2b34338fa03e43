//go:build !unix

package main

import "os"

// takeStdout keeps the standard output for the answers. What anything else prints to os.Stdout goes to the standard error.
func takeStdout() (*os.File, error) {
	answers := os.Stdout
	os.Stdout = os.Stderr
	return answers, nil
}
