// Package jmespath compares Stile's JMESPath functions with those of the kyverno
// command, on generated calls. It holds only tests. `make differential` runs
// them, and docs/language/jmespath.md names the differences that they allow.
package jmespath
