// Package fuzz tests the engine through its public API, against the reference
// libraries and against itself. Each property has a quick seeded test, and most
// have a fuzzer that makes the same choices from its input.
package fuzz
