//go:build !linux

package policyfiles

import "io/fs"

// identity is empty here, so only a new size, time or mode shows a change.
type identity struct{}

func identify(fs.FileInfo) identity { return identity{} }
