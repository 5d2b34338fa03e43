package compile

import "testing"

// RegisterDuring adds an extension for the length of one test.
func RegisterDuring(t *testing.T, extension Extension) {
	before := extensions
	t.Cleanup(func() { extensions = before })
	Register(extension)
}
