package program

import (
	"fmt"
	"strings"
)

// Platform is a GOOS and a GOARCH.
type Platform struct {
	OS, Arch string
}

// ParsePlatform reads text such as linux/amd64.
func ParsePlatform(text string) (Platform, error) {
	system, arch, _ := strings.Cut(text, "/")
	if system == "" || arch == "" {
		return Platform{}, fmt.Errorf("the platform %q is not OS/ARCH, as in linux/amd64", text)
	}
	return Platform{system, arch}, nil
}

func (p Platform) String() string { return p.OS + "/" + p.Arch }

// IsWindows reports whether programs end in .exe, and come in a zip file.
func (p Platform) IsWindows() bool { return p.OS == "windows" }
