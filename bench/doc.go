// Package bench holds Stile's Go benchmarks. README.md says how to run them.
package bench
