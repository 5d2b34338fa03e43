// Package differential compares Stile's engine with the kyverno command, on the
// library's policies and on resources derived from their tests. It holds only
// tests. `make differential` runs the comparison, and docs/compatibility.md
// gives its method.
package differential
