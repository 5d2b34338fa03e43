// Package manual checks the README and the docs. It runs the examples of the tutorial and the language
// reference, and compares what they show. It runs the other pages' shell commands in a copy of
// testdata/examples, except those in exceptions_test.go. It needs the build tag e2e.
package manual
