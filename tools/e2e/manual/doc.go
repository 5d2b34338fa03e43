// Package manual runs the shell commands of the README and the docs, each page in a copy of
// testdata/examples. Those that it does not run are in exceptions_test.go, with the reasons.
// It needs the build tag e2e.
package manual
