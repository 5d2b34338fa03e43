//go:build !purego

package value

// markChunks is markChunksPortably in SSE2, which every amd64 processor has. marks has a byte for each eight of text.
//
//go:noescape
func markChunks(marks, text []byte)
