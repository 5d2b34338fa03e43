//go:build poison

package value

// poison overwrites released text, so that a test sees any string that
// outlives its Arena.
func poison(released []byte) {
	for i := range released {
		released[i] = '#'
	}
}
