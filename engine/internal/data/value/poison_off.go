//go:build !poison

package value

func poison([]byte) {}
