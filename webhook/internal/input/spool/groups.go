package spool

import (
	"bytes"
	"io"
	"iter"
	"maps"
)

// Groups sorts bytes by a key into one [File], however many keys there are.
type Groups[K comparable] struct {
	file    *File
	flushed map[K][]Extent
	// recent collects each key's bytes, so that they take few extents.
	recent      map[K][]byte
	recentBytes int
}

// NewGroups returns groups that are kept in file.
func NewGroups[K comparable](file *File) *Groups[K] {
	return &Groups[K]{file: file, flushed: map[K][]Extent{}, recent: map[K][]byte{}}
}

// Append adds bytes to a key's.
func (g *Groups[K]) Append(key K, p []byte) error {
	if _, known := g.flushed[key]; !known {
		g.flushed[key] = nil
	}
	g.recent[key] = append(g.recent[key], p...)
	g.recentBytes += len(p)
	if g.recentBytes < bufferBytes {
		return nil
	}
	for key, recent := range g.recent {
		extent, err := g.file.Append(recent)
		if err != nil {
			return err
		}
		g.flushed[key] = append(g.flushed[key], extent)
	}
	clear(g.recent)
	g.recentBytes = 0
	return nil
}

// Keys lists the keys in no order.
func (g *Groups[K]) Keys() iter.Seq[K] { return maps.Keys(g.flushed) }

// Reader reads a key's bytes in the order that they were added.
func (g *Groups[K]) Reader(key K) io.Reader {
	var readers []io.Reader
	for _, extent := range g.flushed[key] {
		readers = append(readers, io.NewSectionReader(g.file, extent.Offset, extent.Size))
	}
	return io.MultiReader(append(readers, bytes.NewReader(g.recent[key]))...)
}
