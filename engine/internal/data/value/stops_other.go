//go:build !amd64 || purego

package value

func markChunks(marks, text []byte) { markChunksPortably(marks, text) }
